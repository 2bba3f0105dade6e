#include "core/nodes/restart_guard.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::core {

restart_guard::restart_guard(const settings& given) noexcept
    : guarded_{given.restart_guard},
      longest_gap_{given.health_check_interval + std::chrono::seconds{2}},
      clock_{given.drift_factor} {}

bool restart_guard::observe(const wire::probe& seen, time_point asked_at, time_point now) {
    const bool is_new = seen.epoch != last_.epoch ||
                        (seen.run_id != last_.run_id && !seen.run_id.empty() && !lacks_info());
    const bool has_stepped = !is_new && clock_.has_jumped(seen.countdown, now);
    // A new marker's age is no proof: the address may now lead to another server that has been
    // running, or the clock that measures the age may have stepped.
    const bool has_changed = is_new && !last_.epoch.empty();
    if (has_changed)
        changed_at_ = now;
    if (has_stepped)
        seen_step_ = now;
    if (asked_at > step_sent_at_)
        stepped_after_ = step_sent_at_ = never;
    // A step of the clock, or a new marker that claims to be old, is recorded on the node. Clients
    // that connect later would otherwise believe the marker's age.
    if (guarded_ && (has_stepped || (has_changed && now - seen.age < last_read_ - longest_gap_))) {
        stepped_after_ = std::min(stepped_after_, last_read_);
        step_sent_at_ = never;
    }
    if (is_new || has_stepped)
        clock_.reset();
    if (is_new)
        measuring_since_ = marker_since_ = never;
    note_reading(seen.countdown, asked_at);

    marker_since_ = std::min(marker_since_, now - seen.age);
    connected_at_ = std::min(connected_at_, now);
    // A step that a client recorded may be false: one whose own clock stood still sees a step too.
    // So it is ignored if this client was reading the node's clock all that time.
    if (seen.step_seen.count() >= 0 && asked_at - seen.step_after < measuring_since_)
        recorded_step_ = now - seen.step_seen;
    last_ = seen;

    // Without INFO a restart from a snapshot keeps the marker, and shows only as a new connection.
    if (guarded_) {
        forgot_at_ = std::max({marker_since_, changed_at_, seen_step_, recorded_step_,
                               lacks_info() ? connected_at_ : long_ago});
    }
    return has_changed || has_stepped;
}

bool restart_guard::confirms(milliseconds countdown, time_point asked_at, time_point now) noexcept {
    if (countdown.count() <= 0 || clock_.has_jumped(countdown, now) ||
        clock_.has_gone_back(countdown))
        return false;
    note_reading(countdown, asked_at);
    return true;
}

void restart_guard::note_reading(milliseconds countdown, time_point asked_at) noexcept {
    clock_.note(countdown, asked_at);
    if (measuring_since_ == never || asked_at - last_read_ > longest_gap_)
        measuring_since_ = asked_at;
    last_read_ = asked_at;
}

std::optional<milliseconds> restart_guard::unrecorded_step(time_point now) const noexcept {
    if (stepped_after_ == never || step_sent_at_ != never)
        return std::nullopt;
    return time_left(stepped_after_, now);
}

std::string restart_guard::reason() const {
    if (forgot_at_ == seen_step_)
        return "its clock stepped forward, so locks may have expired early";
    if (forgot_at_ == recorded_step_)
        return "a client saw its clock step forward, or its address move to this server";
    if (lacks_info()) {
        return "INFO is denied or has no run_id, so every new connection waits out max_ttl; allow "
               "INFO to avoid that";
    }
    return fmt::format("it may have forgotten locks in a recent {}", last_.cause);
}

bool restart_guard::same_server(const restart_guard& other) const noexcept {
    if (!lacks_info() && !other.lacks_info())
        return last_.run_id == other.last_.run_id;
    return last_.epoch == other.last_.epoch;
}

} // namespace redlock::core
