#pragma once

#include "core/base/settings.hpp"
#include "core/base/time.hpp"
#include "core/nodes/node_clock.hpp"
#include "wire/probe.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace redlock::core {

/// Finds out when a node last forgot any key. It could then grant a lock that someone still holds,
/// so its votes count only once every lease that it forgot has ended.
class restart_guard {
public:
    explicit restart_guard(const settings& given) noexcept;

    /// The next probe is the first on a new connection.
    void reconnect() noexcept { connected_at_ = step_sent_at_ = never; }

    /// `now` must be after the reply arrived, so that every age errs on the young side. Returns
    /// whether the node has forgotten since the last probe.
    bool observe(const wire::probe& seen, time_point asked_at, time_point now);

    /// Whether a reading of the marker shows that the node has neither lost it nor stepped its
    /// clock.
    [[nodiscard]] bool confirms(milliseconds countdown, time_point asked_at,
                                time_point now) noexcept;

    /// The same check for the reading in a notice. It is not stored, since a notice may overtake
    /// other readings.
    [[nodiscard]] bool confirms(std::string_view epoch, milliseconds countdown,
                                time_point now) const noexcept {
        return epoch == last_.epoch && countdown.count() > 0 && !clock_.has_jumped(countdown, now);
    }

    /// The latest time at which the node can have forgotten. `long_ago` if the guard is off.
    [[nodiscard]] time_point forgot_at() const noexcept { return forgot_at_; }

    [[nodiscard]] const std::string& epoch() const noexcept { return last_.epoch; }

    /// How long ago its clock can have stepped, if the node has yet to be told that it did.
    [[nodiscard]] std::optional<milliseconds> unrecorded_step(time_point now) const noexcept;

    /// Notes that a probe is telling the node of its clock's step. The node is told again if the
    /// connection ends before a later probe is answered.
    void step_sent(time_point now) noexcept { step_sent_at_ = now; }

    /// Whether reading the marker is too little, and every batch must end with a look at INFO.
    [[nodiscard]] bool needs_info() const noexcept { return guarded_ && last_.forgets_silently; }

    /// Whether every batch must also check that the server was not a replica meanwhile.
    [[nodiscard]] bool checks_replication() const noexcept {
        return guarded_ && last_.has_unreplicated_key;
    }

    /// Why the node does not vote yet.
    [[nodiscard]] std::string reason() const;

    /// Whether both nodes were last seen to be one server.
    [[nodiscard]] bool same_server(const restart_guard& other) const noexcept;

private:
    [[nodiscard]] bool lacks_info() const noexcept { return last_.run_id.empty(); }
    void note_reading(milliseconds countdown, time_point asked_at) noexcept;

    bool guarded_;
    duration longest_gap_;
    wire::probe last_;
    node_clock clock_;
    time_point last_read_ = long_ago;
    time_point measuring_since_ = never;
    time_point stepped_after_ = never;
    time_point step_sent_at_ = never;

    // Each is a time at which the node may have forgotten.
    time_point connected_at_ = never;
    time_point marker_since_ = never;
    time_point changed_at_ = long_ago;
    time_point seen_step_ = long_ago;
    time_point recorded_step_ = long_ago;
    time_point forgot_at_ = long_ago;
};

} // namespace redlock::core
