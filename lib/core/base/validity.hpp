#pragma once

// All of the drift arithmetic.

#include "core/base/time.hpp"

#include <chrono>

namespace redlock::core {

/// How far two clocks can disagree about `ttl`, plus the precision of Redis's expiry.
constexpr duration drift_margin(duration ttl, double drift_factor) noexcept {
    return std::chrono::ceil<duration>(ttl * drift_factor) + milliseconds{2};
}

/// Until when a key certainly lives, if its `ttl` was set by a request written after `started`.
constexpr time_point valid_until(time_point started, duration ttl, double drift_factor) noexcept {
    return started + ttl - drift_margin(ttl, drift_factor);
}

/// The shortest ttl that gives at least `validity`.
constexpr milliseconds ttl_for(duration validity, double drift_factor) noexcept {
    return std::chrono::ceil<milliseconds>((validity + milliseconds{2}) / (1 - drift_factor));
}

/// The most that another clock can advance while this one advances by `elapsed`.
constexpr duration at_most(duration elapsed, double drift_factor) noexcept {
    return std::chrono::ceil<duration>(elapsed / (1 - drift_factor));
}

/// How long after a node forgot its keys every lease that rested on them has certainly ended.
constexpr duration recovery_time(duration max_ttl, double drift_factor) noexcept {
    return max_ttl + drift_margin(max_ttl, drift_factor);
}

} // namespace redlock::core
