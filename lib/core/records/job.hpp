#pragma once

#include "core/base/environment.hpp"
#include "core/locks/operation.hpp"
#include "core/nodes/topology.hpp"
#include "wire/journal.hpp"

#include <redlock/detail/saved_options.hpp>
#include <redlock/statistics.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace redlock::core {

using std::chrono::sys_seconds;

/// By the nodes' clocks.
using calendar_time = std::chrono::sys_time<std::chrono::microseconds>;

/// The median of the nodes' clocks, or this machine's until a node has answered.
calendar_time calendar_now(const node_set& nodes);

std::string as_text(sys_seconds tick);

/// How long a run may last into the next tick without that tick being skipped.
inline constexpr milliseconds tick_grace{200};

struct tick {
    sys_seconds at{};
    sys_seconds next{};
    calendar_time stale_from{}; ///< When it is too late to start.
};

/// Which of the counts a tick ends in.
using tick_ending = std::uint64_t tick_counts::*;

/// One instance's share in a scheduled job, which lasts through its calls. Its owner reads it only
/// while no call to await a run is pending.
struct job {
    std::string name;
    detail::saved_options lease;

    /// The first tick after a time. The greatest time if there is none.
    std::function<sys_seconds(sys_seconds)> next;

    /// A word that differs between schedules.
    std::string schedule;

    duration max_delay;
    duration max_clock_skew;
    unsigned attempts;

    time_point started_at = never;
    std::optional<calendar_time> started_by_nodes{}; ///< By the nodes' clocks, once known.
    sys_seconds dealt_with{};                        ///< Ticks up to this one are settled.

    // The tick that this instance claimed last, and its attempt at that tick.
    core::tick claimed{};
    unsigned attempt = 0;
    std::string value{}; ///< Of the lease.
    calendar_time run_ended_at{};

    /// Facts that this instance has sent lately, which some nodes may have missed.
    std::vector<wire::fact> facts{};

    /// After a failure here, the other instances get the first chance to try again.
    time_point holds_back_until = long_ago;

    /// The first tick after `dealt_with` that is not stale.
    [[nodiscard]] core::tick open_tick(calendar_time now) const;

    [[nodiscard]] std::string record_name(sys_seconds at) const;
    [[nodiscard]] milliseconds record_lifetime(const core::tick& due) const;
    [[nodiscard]] static milliseconds journal_lifetime(const core::tick& due);

    /// Remembers a fact about its latest claim, and sends it to the nodes.
    round_ptr tell(node_set& nodes, wire::stage stage, std::string detail = {});

    void log(environment& env, log_line::severity level, sys_seconds at,
             std::string_view what) const;
};

void count_ticks(environment& env, tick_ending ending, std::uint64_t count = 1);

/// Stores how far a run has come. It ends once a quorum has stored the fact, or cannot. In that
/// case the job's next survey copies the fact to the nodes.
class run_note final : public operation {
public:
    run_note(scheduler& owner, call_id id, const topology& servers, note_run_command asked)
        : operation{owner, id}, servers_{&servers}, asked_{std::move(asked)} {}

    void start() override;
    void cancel(call_id call) override;

private:
    void on_progress(round& from, std::size_t node) override;

    const topology* servers_;
    note_run_command asked_;
    watched_round round_;
};

} // namespace redlock::core
