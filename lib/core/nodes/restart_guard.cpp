#include "core/nodes/restart_guard.hpp"

#include "core/base/validity.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::core {

restart_guard::restart_guard(const settings& given) noexcept
    : guarded_{given.restart_guard},
      recovery_time_{recovery_time(given.max_ttl, given.drift_factor)} {}

void restart_guard::observe(const wire::probe& seen, time_point now) {
    const time_point recovered = now + recovery_time_ - seen.age;
    marker_recovered_ = confirms(seen.epoch) ? std::min(marker_recovered_, recovered) : recovered;
    connected_at_ = std::min(connected_at_, now);

    if (!seen.run_id.empty()) {
        // The address may now lead to another server, whose own age says nothing about our keys.
        if (!last_run_id_.empty() && seen.run_id != last_run_id_)
            restart_recovered_ = now + recovery_time_;
        last_run_id_ = seen.run_id;
    }
    last_ = seen;

    votes_from_ = guarded_ ? std::max(marker_recovered_, restart_recovered_) : long_ago;
    // Without INFO a restart from a snapshot keeps the marker, and shows only as a new connection.
    if (lacks_info())
        votes_from_ = std::max(votes_from_, connected_at_ + recovery_time_);
}

std::string restart_guard::reason() const {
    if (lacks_info()) {
        return "INFO is denied or has no run_id, so every new connection waits out max_ttl; allow "
               "INFO to avoid that";
    }
    return fmt::format("it may have forgotten locks in a recent {}", last_.cause);
}

bool restart_guard::same_server(const restart_guard& other) const noexcept {
    if (!last_.run_id.empty() && !other.last_.run_id.empty())
        return last_.run_id == other.last_.run_id;
    return confirms(other.last_.epoch);
}

} // namespace redlock::core
