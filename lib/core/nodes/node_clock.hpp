#pragma once

#include "core/base/time.hpp"
#include "core/base/validity.hpp"

#include <algorithm>

namespace redlock::core {

/// Follows a node's clock, to notice when it steps forward and so expires keys early.
///
/// It reads the clock by the marker's time to live, which is years long and drawn at random. So a
/// reading that fits also shows that the marker is the same one.
class node_clock {
public:
    /// Allows some drift even if the options allow none, since no two real clocks agree exactly.
    explicit node_clock(double drift_factor) noexcept : drift_{std::max(drift_factor, 0.001)} {}

    /// Forgets what it has read, for a new marker.
    void reset() noexcept { *this = node_clock{drift_}; }

    /// Whether the node's clock has advanced more than this client's clock and the drift explain.
    /// `now` must be after the reading arrived.
    [[nodiscard]] bool has_jumped(milliseconds countdown, time_point now) const noexcept {
        return asked_at_ != never && countdown < least_at(now) - precision;
    }

    [[nodiscard]] bool has_gone_back(milliseconds countdown) const noexcept {
        return countdown > latest_ + precision;
    }

    /// Takes a reading that was asked for at `asked_at`.
    void note(milliseconds countdown, time_point asked_at) noexcept {
        // A reply that was slow says less than an older one that was quick.
        if (asked_at_ == never || countdown >= least_at(asked_at)) {
            tightest_ = countdown;
            asked_at_ = asked_at;
        }
        latest_ = countdown;
    }

private:
    static constexpr milliseconds precision{2};

    [[nodiscard]] duration least_at(time_point time) const noexcept {
        return tightest_ - at_most(time - asked_at_, drift_);
    }

    double drift_;
    milliseconds latest_{};
    milliseconds tightest_{};
    time_point asked_at_ = never;
};

} // namespace redlock::core
