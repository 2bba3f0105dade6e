#pragma once

#include "core/base/settings.hpp"
#include "core/base/time.hpp"
#include "wire/replies.hpp"

#include <string>
#include <string_view>

namespace redlock::core {

/// A node that forgot its keys could grant a lock that someone
/// still holds, so its votes count only once every lease that it forgot has ended.
class restart_guard {
public:
    explicit restart_guard(const settings& given) noexcept;

    /// The next probe is the first on a new connection.
    void reconnect() noexcept { connected_at_ = never; }

    /// `now` must be after the reply arrived, so that every age errs on the young side.
    void observe(const wire::probe& seen, time_point now);

    /// Requests that started from this time on get a vote.
    [[nodiscard]] time_point votes_from() const noexcept { return votes_from_; }

    /// Whether the marker is still the one that `votes_from` rests on.
    [[nodiscard]] bool confirms(std::string_view epoch) const noexcept {
        return epoch == last_.epoch;
    }

    /// Whether reading the marker is too little, and every batch must end with a probe.
    [[nodiscard]] bool needs_probes() const noexcept { return guarded_ && last_.forgets_silently; }

    [[nodiscard]] bool lacks_info() const noexcept { return guarded_ && last_.run_id.empty(); }

    /// Why the node does not vote yet.
    [[nodiscard]] std::string reason() const;

    /// Whether both nodes were last seen to be one server.
    [[nodiscard]] bool same_server(const restart_guard& other) const noexcept;

private:
    bool guarded_;
    duration recovery_time_;
    wire::probe last_;
    std::string last_run_id_;
    time_point connected_at_ = never;
    time_point marker_recovered_ = never;
    time_point restart_recovered_ = long_ago;
    time_point votes_from_ = never;
};

} // namespace redlock::core
