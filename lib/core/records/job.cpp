#include "core/records/job.hpp"

#include "core/locks/scheduler.hpp"

#include <redlock/history.hpp>

#include <spdlog/fmt/chrono.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::core {

using std::chrono::ceil;
using std::chrono::floor;
using std::chrono::microseconds;
using std::chrono::seconds;

calendar_time calendar_now(const node_set& nodes) {
    const std::int64_t reading = nodes.clock();
    return calendar_time{
        microseconds{reading != 0 ? reading : nodes.env().now.wall_microseconds()}};
}

std::string as_text(sys_seconds tick) {
    return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(tick.time_since_epoch().count()));
}

/// A schedule can only look forward, so the latest tick is sought from ever further back.
tick job::open_tick(calendar_time now) const {
    const sys_seconds second = floor<seconds>(now);
    const microseconds delay = ceil<microseconds>(max_delay);
    const sys_seconds earliest = std::max(dealt_with, floor<seconds>(now - delay));
    sys_seconds from = std::max(earliest, second - seconds{1});
    for (seconds back{2}; from != earliest && next(from) > second; back *= 2)
        from = std::max(earliest, second - back);

    tick open{next(from)};
    if (open.at == sys_seconds::max())
        return open;
    for (open.next = next(open.at); open.next <= second; open.next = next(open.at))
        open.at = open.next;
    // The last tick of a schedule has no next one, so the gap is bounded.
    open.next = std::min<sys_seconds>(open.next, open.at + std::chrono::years{2});
    open.stale_from = std::min<calendar_time>(open.next, open.at + delay);
    return open;
}

std::string job::record_name(sys_seconds at) const {
    return fmt::format("{}{}:{}", name, record_suffix, as_text(at));
}

milliseconds job::record_lifetime(const tick& due) const {
    return ceil<milliseconds>(std::min<interval>(
        longest_interval,
        interval{std::max<duration>(max_clock_skew, due.next - due.at)} + max_delay));
}

milliseconds job::journal_lifetime(const tick& due) {
    return std::max<milliseconds>(std::chrono::days{35}, 3 * (due.next - due.at));
}

round_ptr job::tell(node_set& nodes, wire::stage stage, std::string detail) {
    const wire::fact& told =
        facts.emplace_back(wire::fact{claimed.at, stage, floor<milliseconds>(calendar_now(nodes)),
                                      schedule, std::move(detail), value});
    return nodes.start(nodes.env().settings.key_for(name),
                       ask::append{journal_lifetime(claimed), {wire::write_fact(told)}});
}

void job::log(environment& env, log_line::severity level, sys_seconds at,
              std::string_view what) const {
    env.log.push_back({level, fmt::format("job {:?}, tick {}: {}", name, as_text(at), what)});
}

void count_ticks(environment& env, tick_ending ending, std::uint64_t count) {
    tick_counts& counts = env.ticks ? *env.ticks : env.ticks.emplace();
    counts.*ending += count;
}

void run_note::start() {
    job& own = *asked_.job;
    node_set& nodes = servers_->nodes_for(config().key_for(own.name));
    round_ = watch(own.tell(nodes, asked_.stage, asked_.detail.substr(0, wire::longest_detail)));
    if (asked_.stage < wire::stage::stopped)
        return;
    own.run_ended_at = calendar_now(nodes);
    const bool has_succeeded = asked_.stage == wire::stage::succeeded;
    if (has_succeeded || own.attempt >= own.attempts) {
        own.dealt_with = own.claimed.at;
        count_ticks(operations().env(), has_succeeded ? &tick_counts::run : &tick_counts::failed);
    } else {
        // Long enough for another instance to retry first, since each looks at least once a second.
        own.holds_back_until =
            now() +
            std::min<duration>(milliseconds{1500}, (own.claimed.stale_from - own.run_ended_at) / 2);
    }
}

void run_note::on_progress(round& from, std::size_t /*node*/) {
    if (from.answers().tally() != verdict::pending) {
        complete({.call = id()});
        retire();
    }
}

void run_note::cancel(call_id /*call*/) {
    complete(id(), {.code = aborted()}, aborted());
    retire();
}

} // namespace redlock::core
