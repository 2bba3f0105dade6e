#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace redlock::core {

using duration = std::chrono::nanoseconds;
using std::chrono::milliseconds;

/// The clock that validity is measured on. It has no now(): the core is told the time.
struct lease_clock {
    using duration = core::duration;
};

using time_point = std::chrono::time_point<lease_clock>;

inline constexpr time_point never = time_point::max();
inline constexpr time_point long_ago = time_point::min();

/// A reading of both clocks. Validity never depends on the wall clock, which is read second.
struct instant {
    time_point steady{};
    std::chrono::system_clock::time_point wall{};

    /// At least 1.
    [[nodiscard]] std::int64_t wall_microseconds() const noexcept {
        return std::max<std::int64_t>(wall.time_since_epoch() / std::chrono::microseconds{1}, 1);
    }
};

/// Rounded up, and never negative.
inline milliseconds time_left(time_point now, time_point until) noexcept {
    return until > now ? std::chrono::ceil<milliseconds>(until - now) : milliseconds{};
}

} // namespace redlock::core
