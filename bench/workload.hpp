#pragma once

#include <redlock/options.hpp>

#include <cstddef>
#include <cstdint>

namespace redlock::bench {

enum class shape : std::uint8_t {
    plain,
    shared,  ///< All callers read one name.
    slots,   ///< All callers take one of twice as many slots as there are callers.
    names,   ///< Four names at once.
    refused, ///< Tries of a lock that is held.
};

/// Every subject runs this: each caller acquires, holds, releases, awaits that, rests and repeats.
struct workload {
    std::size_t clients = 1;
    std::size_t callers = 1; ///< On each client.

    /// How many names there are to draw from. Zero for a new one each cycle.
    std::size_t names = 0;
    std::size_t name_size = 0;
    bench::shape shape = shape::plain;

    interval hold{};
    interval rest{};
    interval linger{};

    /// Cycles that are due each second, over all callers. Zero for a closed loop.
    double rate = 0;

    interval warm_up{};
    interval length{};

    [[nodiscard]] std::size_t all_callers() const noexcept { return clients * callers; }
};

} // namespace redlock::bench
