#pragma once

#include <bitset>
#include <cstddef>
#include <string_view>

namespace redlock::wire {

struct script {
    std::size_t number;
    std::string_view digest;
    std::string_view text;
};

/// A set of scripts, indexed by `script::number`.
using script_set = std::bitset<32>;

} // namespace redlock::wire
