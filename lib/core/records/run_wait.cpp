#include "core/records/run_wait.hpp"

#include "core/locks/acquisition.hpp"
#include "wire/lock_value.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;
using std::chrono::microseconds;
using std::chrono::seconds;
using severity = log_line::severity;

} // namespace

run_wait::run_wait(scheduler& owner, call_id id, const acquire_services& services,
                   std::shared_ptr<job> own)
    : operation{owner, id},
      services_{&services},
      job_{std::move(own)},
      asked_{config(), job_->name, job_->lease, false, now()} {
    static_cast<void>(config().key_for(job_->record_name({})));
    asked_.takes_turns = false;
    asked_.is_for_tick = true;
}

void run_wait::start() {
    job_->started_at = std::min(job_->started_at, now());
    on_news();
}

void run_wait::on_alarm() {
    judge_ ? look() : await_tick();
}

void run_wait::on_news() {
    if (!judge_)
        await_tick();
    else if (stage_ == stage::surveying && journal_ && record_ && journal_->has_read() &&
             record_->has_read())
        on_surveyed(*judge_, *journal_, *record_);
}

void run_wait::await_tick() {
    if (services_->servers.is_undecided() || nodes().is_starting())
        return await_node_change();
    operations().nudge_on_clock_change(id());
    const calendar_time time = calendar_now(nodes());
    const calendar_time started = std::min(
        time,
        job_->started_by_nodes.value_or(time - floor<microseconds>(now() - job_->started_at)));
    // The nodes' clocks were ahead for a while. Or this machine's was, before any node answered.
    if (job_->dealt_with > time + 1s)
        job_->dealt_with = job_->started_by_nodes ? floor<seconds>(time) : sys_seconds{};
    if (nodes().clock() != 0)
        job_->started_by_nodes = started;
    else
        await_node_change();
    const tick due = job_->open_tick(time);
    if (due.at == sys_seconds::max())
        return;
    pass_over(std::min(due.at - 1s, floor<seconds>(time)), started);

    // If this machine's clock is slightly behind the nodes', the run waits for it too. A job would
    // not expect to read a local time just before its tick.
    const microseconds lag =
        time.time_since_epoch() - microseconds{operations().env().now.wall_microseconds()};
    const calendar_time start = due.at + (lag > 0s && lag < 200ms ? lag : 0s);
    if (time + 2s < start) // It reads the clocks once more just before the tick.
        return wake_at(now() + std::min<microseconds>(start - time - 1s, 24h));
    if (time < start)
        return wake_at(now() + (start - time));
    judge_ = std::make_unique<tick_judge>(*job_, nodes(), due,
                                          due.at <= started && due.at != job_->claimed.at);
    announced_.clear();
    pause_ = 2ms;
    look();
}

/// Accounts for the ticks that went stale while this instance was not looking.
void run_wait::pass_over(sys_seconds until, calendar_time started) {
    environment& env = operations().env();
    const sys_seconds dealt_with =
        std::exchange(job_->dealt_with, std::max(job_->dealt_with, until));
    sys_seconds at = job_->next(std::max(dealt_with, floor<seconds>(started)));
    if (job_->claimed.at > dealt_with && job_->claimed.at <= until) {
        job_->log(env, severity::warning, job_->claimed.at, "too late for another attempt");
        count_ticks(env, &tick_counts::failed);
        at = job_->next(job_->claimed.at);
    }
    const auto pass = [&](sys_seconds last, tick_ending ending, std::string_view why) {
        constexpr std::uint64_t most_counted = 100'000;
        const sys_seconds first = at;
        std::uint64_t count = 0;
        for (; at <= last && count != most_counted; at = job_->next(at))
            ++count;
        if (count == 0)
            return;
        count_ticks(env, ending, count);
        job_->log(
            env, severity::warning, first,
            fmt::format("{}{}", why, count > 1 ? fmt::format("; so were {} more", count - 1) : ""));
    };
    pass(std::min(until, floor<seconds>(job_->run_ended_at)), &tick_counts::skipped,
         "skipped, since the run here outlasted it");
    pass(until, &tick_counts::missed,
         "missed here, since this instance was held up or the nodes' clocks stepped");
}

std::string run_wait::record_key() const {
    return config().key_for(job_->record_name(judge_->due().at));
}

void run_wait::look() {
    const tick& due = judge_->due();
    stage_ = stage::surveying;
    wake_at(never);
    journal_.emplace(operations(), id(), nodes(), asked_.key, due.at, job_->facts,
                     job::journal_lifetime(due));
    record_.emplace(operations(), id(), nodes(), record_key());
}

void run_wait::on_surveyed(tick_judge& judge, const survey& journal, const survey& record) {
    verdict_ = judge.judge(journal, record, lease_ != nullptr);
    const tick due = judge.due();
    const calendar_time time = calendar_now(nodes());
    if (time + 1s < due.at) // The tick came by a clock that has since been put back.
        return leave_tick();
    if (verdict_.next == tick_step::end || time >= due.stale_from) {
        announce(due.at);
        if (verdict_.ending != nullptr)
            count_ticks(operations().env(), verdict_.ending);
        job_->dealt_with = due.at;
        job_->facts.clear();
        return leave_tick();
    }
    if (verdict_.is_news)
        announce(due.at);
    if (verdict_.next == tick_step::wait || now() < job_->holds_back_until)
        return look_again();
    if (lease_)
        return claim_tick(judge);
    stage_ = stage::locking;
    locking_ = new_inner_call();
    operations().launch<acquisition>(locking_, *services_, asked_);
}

void run_wait::leave_tick() {
    unlock();
    judge_.reset();
    stage_ = stage::sleeping;
    await_tick();
}

void run_wait::announce(sys_seconds at) {
    if (verdict_.ending == nullptr || std::exchange(announced_, verdict_.reason) == verdict_.reason)
        return;
    const bool is_well = verdict_.ending == &tick_counts::run_elsewhere;
    job_->log(operations().env(), is_well ? severity::info : severity::warning, at,
              verdict_.reason);
}

void run_wait::on_inner_outcome(outcome& result) {
    locking_ = no_call;
    lease_ = std::move(result.lease);
    if (lease_)
        return look();
    if (result.report->code != errc::busy)
        judge_->note_refusal(result.report->message());
    look_again();
}

void run_wait::look_again() {
    unlock();
    stage_ = stage::sleeping;
    pause_ = std::min<duration>(2 * pause_, 1s);
    const duration left = judge_->due().stale_from - calendar_now(nodes());
    wake_at(now() + std::clamp<duration>(left / 2, 2ms, random().between(pause_ * 3 / 4, pause_)));
}

/// Stores the claim in the journal, and also as a record, which is what version 0.1.0 looks for.
void run_wait::claim_tick(const tick_judge& judge) {
    if (lease_->remaining(now()) == duration{})
        return look_again();
    if (job_->claimed.at != judge.due().at)
        job_->facts.clear();
    job_->claimed = judge.due();
    job_->attempt = judge.attempts_used() + 1;
    job_->value = lease_->value();
    stage_ = stage::claiming;
    stored_fact_ = watch(job_->tell(nodes(), wire::stage::claimed));
    stored_record_ =
        watch(nodes().start(claim_source::new_claim(record_key(), key_kind::record, job_->value),
                            ask::record{job_->record_lifetime(judge.due())}));
}

void run_wait::on_progress(round& /*from*/, std::size_t /*node*/) {
    answers votes = stored_record_.get()->answers();
    for (std::size_t node = 0; node != votes.size(); ++node) {
        if (!judge_->has_reached_tick(node))
            votes[node] = answer::failed;
        else if (votes[node] == answer::granted)
            votes[node] = stored_fact_.get()->answers()[node];
    }
    if (votes.tally() == verdict::pending)
        return;
    // If the lease has ended, the lock's next holder may have surveyed before this claim was
    // stored.
    if (votes.tally() == verdict::lost || lease_->remaining(now()) == duration{}) {
        give_back();
        return look_again();
    }
    complete({.call = id(), .lease = std::move(lease_)});
    retire();
}

void run_wait::give_back() {
    stored_fact_.unwatch();
    stored_record_.unwatch();
    job_->tell(nodes(), wire::stage::returned);
}

void run_wait::unlock() {
    if (const std::shared_ptr<lease_state> held = std::exchange(lease_, nullptr)) {
        held->give_up();
        operations().find_lease(held->id())->release(no_call, held->id().entry);
    }
}

void run_wait::cancel(call_id /*call*/) {
    if (stage_ == stage::claiming)
        give_back();
    if (operation* pending = operations().find(locking_))
        pending->cancel(locking_);
    unlock();
    complete(id(), {.code = aborted(), .name = job_->name}, aborted());
    retire();
}

} // namespace redlock::core
