#pragma once

#include "checker/history.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace redlock::checker {

enum class rule : std::uint8_t {
    one_holder,
    rising_fences,
    fenced_store,
    once_per_tick,
    progress,
    no_keys,
    conduct
};

struct violation {
    rule broken;
    time from;
    time until;
    std::string text;
};

struct findings {
    std::vector<violation> violations{};

    /// The writes that the store turned away because it had seen a larger fence.
    std::vector<write> refused_writes{};

    /// The longest time between two writes that the store accepted: a dead holder does no work.
    time longest_outage{};

    [[nodiscard]] std::size_t count(rule broken) const;
};

findings check(const history& run);

} // namespace redlock::checker
