#include "core/records/tick_judge.hpp"

#include "core/base/validity.hpp"
#include "core/nodes/diagnosis.hpp"
#include "wire/lock_value.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::core {
namespace {

/// Bounds a tick's facts, should its claims keep being given back.
constexpr std::size_t most_claims = 64;

/// Without the time that its key has left.
std::string name_of(holder runner) {
    runner.kind = key_kind::record;
    return to_string(runner);
}

std::string failure_of(const known_run& run) {
    if (run.state == run_state::unfinished)
        return fmt::format("claimed by {}, and not finished", name_of(run.runner));
    return fmt::format("run by {}, and {}", name_of(run.runner), to_string(run.state));
}

tick_verdict missed(tick_step next, std::string_view why) {
    return {next, &tick_counts::missed, fmt::format("missed: {}", why)};
}

} // namespace

tick_verdict tick_judge::judge(const survey& journal, const survey& record, bool has_lock) {
    const std::vector<known_run> runs = runs_in(journal);
    verdict found = by_claims(runs, journal, record);
    if (!found)
        found = by_earlier_runs(runs, journal);
    if (!found)
        found = by_nodes(journal, record);
    if (!found && !has_lock)
        found = by_holder(runs, journal, record);
    tick_verdict result = found.value_or(missed(tick_step::claim, refusal_));
    if (attempts_used_ != 0 && result.ending != &tick_counts::run_elsewhere)
        result.ending = &tick_counts::failed;
    if (is_catch_up_)
        result = {result.next};
    return result;
}

tick_judge::verdict tick_judge::by_claims(std::span<const known_run> runs, const survey& journal,
                                          const survey& record) {
    std::vector<known_run> claims;
    std::ranges::copy_if(runs, std::back_inserter(claims),
                         [&](const known_run& run) { return run.tick == due_.at; });
    if (const std::optional<holder>& stored = record.record()) {
        const auto is_its = [&](const known_run& run) {
            return wire::id_of(run.runner.value) == wire::id_of(stored->value);
        };
        if (!wire::is_for_tick(stored->value))
            return {{tick_step::end, &tick_counts::run_elsewhere, "run by " + name_of(*stored)}};
        if (std::ranges::none_of(claims, is_its)) {
            claims.push_back({{.runner = *stored,
                               .state = journal.shows(stored->value) ? run_state::running
                                                                     : run_state::unfinished}});
        }
    }
    const bool has_too_many = claims.size() >= most_claims;
    std::erase_if(claims, [](const known_run& run) { return run.state == run_state::given_back; });
    attempts_used_ = static_cast<unsigned>(claims.size());
    const bool is_last = attempts_used_ >= job_->attempts;

    for (const known_run& run : claims) {
        if (run.state == run_state::succeeded)
            return {{tick_step::end, &tick_counts::run_elsewhere, "run by " + name_of(run.runner)}};
    }
    const auto active = std::ranges::find(claims, run_state::running, &known_run::state);
    if (active != claims.end()) {
        return {{active->has_started && is_last ? tick_step::end : tick_step::wait,
                 &tick_counts::run_elsewhere,
                 (active->has_started ? "run by " : "claimed by ") + name_of(active->runner),
                 active->has_started}};
    }
    if (is_last) {
        // Without a quorum the run may still be going: its key may be on the missing nodes.
        const bool is_certain = journal.reading().answers().tally() == core::verdict::won;
        return {{is_certain ? tick_step::end : tick_step::wait, &tick_counts::failed,
                 failure_of(claims.back())}};
    }
    return has_too_many ? verdict{missed(tick_step::end, "too many claims were given back")}
                        : std::nullopt;
}

tick_judge::verdict tick_judge::by_earlier_runs(std::span<const known_run> runs,
                                                const survey& journal) {
    const auto earlier = std::ranges::find_if(
        runs.rbegin(), runs.rend(), [&](const known_run& run) { return run.tick < due_.at; });
    const bool has_earlier = earlier != runs.rend();
    if (is_catch_up_) {
        // A first deploy, or one that changes the schedule, runs nothing early.
        is_catch_up_ = attempts_used_ == 0 && (!has_earlier || earlier->schedule != job_->schedule);
        if (is_catch_up_) {
            return {{journal.reading().answers().tally() == core::verdict::won ? tick_step::end
                                                                               : tick_step::wait}};
        }
    }
    if (!has_earlier && journal.facts().size() >= wire::facts_kept)
        return missed(tick_step::end, "it is older than all of the job's history");
    // A run that was stopped skips no tick, since it may have lost its lock long before it ended.
    if (has_earlier && earlier->duration && earlier->state != run_state::stopped &&
        attempts_used_ == 0 &&
        earlier->started_at + earlier->duration.value_or(milliseconds{}) > due_.at + tick_grace) {
        return {{tick_step::end, &tick_counts::skipped,
                 fmt::format("skipped, since the run of {} outlasted it", as_text(earlier->tick))}};
    }
    return std::nullopt;
}

tick_judge::verdict tick_judge::by_nodes(const survey& journal, const survey& record) {
    for (const survey* each : {&journal, &record}) {
        if (const std::optional<errc> cause = obstacle(each->reading().answers()))
            return missed(tick_step::wait,
                          describe(each->nodes(), each->reading(), *cause).message());
    }
    std::size_t knowing = 0;
    std::size_t unknowing = 0;
    have_reached_.reset();
    for (std::size_t node = 0; node != nodes_->size(); ++node) {
        const std::optional<wire::journal_view>& view = journal.view(node);
        if (!view || journal.reading().answers()[node] != answer::granted ||
            record.reading().answers()[node] != answer::granted)
            continue;
        ++(nodes_->remembers(node, due_.at) ? knowing : unknowing);
        have_reached_[node] = view->now >= due_.at;
    }
    const voters all = nodes_->voters();
    if (!all.blocks_quorum(knowing)) {
        return missed(
            all.is_quorum(unknowing) ? tick_step::end : tick_step::wait,
            "too many nodes have forgotten their keys since it was due, so it may have run");
    }
    if (!all.is_quorum(have_reached_.count()))
        return missed(tick_step::wait, "the clocks of too few nodes had reached it");
    return std::nullopt;
}

tick_judge::verdict tick_judge::by_holder(std::span<const known_run> runs, const survey& journal,
                                          const survey& record) {
    const std::optional<holder> other = journal.lock_holder();
    if (blocker_ && (!other || other->value != blocker_->value)) {
        // A key that went before its time was released, so its holder was alive.
        if (now() < blocker_->earliest)
            return {{tick_step::end, &tick_counts::skipped, blocker_->reason}};
        blocker_.reset();
    }
    // Version 0.1.0 holds the record's key as a lock while it claims a tick.
    std::optional<holder> claimant = record.lock_holder();
    const auto is_its_run = [&](const known_run& run) {
        return run.runner.value == other->value && run.tick != due_.at && run.has_started;
    };
    if (other && wire::is_for_tick(other->value) && std::ranges::none_of(runs, is_its_run))
        claimant = other;
    if (claimant)
        return missed(tick_step::wait, fmt::format("{} began to claim it", name_of(*claimant)));
    if (!other || other->expires_in.count() < 0) // Then the attempt to lock says what is wrong.
        return std::nullopt;
    return by_blocker(*other, journal);
}

/// A tick never queues behind a run, but it does wait for a dead holder's key to expire.
tick_verdict tick_judge::by_blocker(const holder& other, const survey& journal) {
    tick_verdict result{tick_step::wait, &tick_counts::skipped,
                        "not started; the lock is still held by " + to_string(other)};
    if (now() < first_look_ + tick_grace)
        return result;
    const duration slack =
        drift_margin(other.expires_in, nodes_->env().settings.drift_factor) + milliseconds{5};
    const time_point earliest = journal.reading().started() + other.expires_in - slack;
    if (!blocker_)
        blocker_ = {other.value, earliest, now() + other.expires_in + slack, result.reason};
    const bool is_renewed = earliest > blocker_->latest;
    if (is_renewed || calendar_now(*nodes_) + other.expires_in >= due_.stale_from)
        result.next = tick_step::end;
    result.reason = blocker_->reason;
    result.is_news = true;
    return result;
}

} // namespace redlock::core
