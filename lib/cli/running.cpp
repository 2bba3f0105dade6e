// The subcommands that run a command: run and cron.

#include "cli/diagnostics.hpp"
#include "cli/formats.hpp"
#include "cli/nesting.hpp"
#include "cli/signals.hpp"
#include "cli/supervisor.hpp"
#include "cli/verbs.hpp"
#include "common/refusal.hpp"

#include <redlock/blocking_client.hpp>
#include <redlock/error.hpp>
#include <redlock/scheduled_job.hpp>

#include <boost/algorithm/string/predicate.hpp>
#include <spdlog/fmt/fmt.h>
#include <spdlog/logger.h>

#include <cstdlib>
#include <thread>
#include <utility>

namespace redlock::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// Gets `run` its lock, within its --wait.
class entrance {
public:
    entrance(blocking_client& locks, const arguments& given, const nesting& nest,
             std::stop_token stop)
        : locks_{&locks}, given_{&given}, nest_{&nest}, stop_{std::move(stop)} {}

    /// The fence of an enclosing run, if one is known to hold the lock.
    [[nodiscard]] std::optional<std::uint64_t> enclosing_fence() const { return enclosing_fence_; }

    /// Tries first, so that it can say what it waits for. With --at-least it waits only through an
    /// outage, and never for a holder.
    /// The lease is empty if an enclosing run turns out to have the lock.
    lease acquire(const std::string& name, acquire_options options) {
        for (;;) {
            const report why = attempt(name, options);
            if (!why.code)
                return std::move(won_);
            if (name == given_->name && is_held_around(why))
                return {};
            const bool may_pass = why.code == errc::no_quorum || why.code == errc::recovering ||
                                  (why.code == errc::busy && !given_->at_least);
            if (time_left() <= 0s || !may_pass)
                throw error{why};
            if (!given_->quiet && !std::exchange(announced_, true))
                say("waiting for " + explain(why));
            try {
                if (!given_->at_least) {
                    options.timeout = time_left();
                    return locks_->acquire(name, options, stop_);
                }
                std::this_thread::sleep_for(100ms);
                locks_->wait_ready(time_left(), stop_);
            } catch (const error& failure) {
                // With too little time for another attempt, the first one's verdict stands.
                throw failure.code() == errc::timed_out ? error{why} : error{failure};
            }
            if (stop_.stop_requested())
                throw error{why};
        }
    }

private:
    bool is_held_around(const report& refusal) {
        if (refusal.code == errc::busy)
            enclosing_fence_ = nest_->enclosing_fence(refusal);
        return enclosing_fence_.has_value();
    }

    report attempt(const std::string& name, const acquire_options& options) try {
        if (name != given_->name) // This brings back a record that is left on only a few nodes.
            static_cast<void>(locks_->history(name));
        won_ = locks_->try_acquire(name, options);
        return won_.report();
    } catch (const error& failure) {
        return failure.report();
    }

    [[nodiscard]] interval time_left() const {
        return given_->wait.value_or(interval::max()) - (steady_clock::now() - started_);
    }

    blocking_client* locks_;
    const arguments* given_;
    const nesting* nest_;
    std::optional<std::uint64_t> enclosing_fence_ = nest_->enclosing_fence();
    std::stop_token stop_;
    steady_clock::time_point started_ = steady_clock::now();
    bool announced_ = false;
    lease won_;
};

int refusal_status(const arguments& given, const report& why) {
    if (why.code == errc::busy && given.quiet)
        return given.busy_status.value_or(exit_status::busy);
    if (why.code == errc::busy && why.holder && why.holder->kind == key_kind::record) {
        say(fmt::format("{:?} was run by {}; --at-least holds it back for {:.1f} s more, or until "
                        "redlock break {:?}",
                        given.name, to_string(*why.holder),
                        interval{why.holder->expires_in}.count(), why.name));
    } else {
        say(explain(why));
    }
    return why.code == errc::busy ? given.busy_status.value_or(exit_status::busy)
                                  : exit_status_for(why.code);
}

int run_locked(const arguments& given, const signal_relay& signals) {
    blocking_client locks{given.client};
    const nesting nest{given};
    entrance door{locks, given, nest, signals.stop_token()};

    lease held;
    try {
        lease turn;
        if (given.at_least)
            turn = door.acquire(given.name + std::string{record_suffix}, {});
        if (!door.enclosing_fence())
            held = door.acquire(given.name, {.max_hold = given.max_hold,
                                             .fence = true,
                                             .shared = given.shared,
                                             .slots = given.slots});
        if (given.at_least && !signals.stop_token().stop_requested())
            locks.release_after(turn, *given.at_least);
    } catch (const error& failure) {
        if (!signals.stop_token().stop_requested())
            return refusal_status(given, failure.report());
    }
    if (signals.stop_token().stop_requested())
        return exit_status::signalled + signals.stopped_by();

    const std::optional<std::uint64_t> enclosing_fence = door.enclosing_fence();
    command_line command{given.command, nest.environment(enclosing_fence.value_or(held.fence())),
                         signals.original_mask()};
    if (enclosing_fence)
        execute(command);
    if (given.slots)
        command.environment["REDLOCK_SLOT"] =
            held.name().substr(given.name.size() + slot_infix.size());
    const int status = supervise(std::move(command), held, signals, nest, given);
    locks.release(held);
    return status;
}

const char* variable(const char* name) {
    const char* value = std::getenv(name); // NOLINT(concurrency-mt-unsafe): never set here.
    return value != nullptr && *value != '\0' ? value : nullptr;
}

/// TZ differs between machines, and all instances must agree on the ticks.
schedule schedule_of(const arguments& given) {
    if (given.time_zone)
        return {given.expression, *given.time_zone};
    const char* zone = variable("CRON_TZ");
    if (boost::icontains(given.expression, "TZ="))
        return given.expression;
    if (zone == nullptr && variable("TZ") != nullptr && !given.quiet)
        say("the schedule is in UTC, since TZ is not used; give --time-zone for another zone");
    return {given.expression, zone != nullptr ? zone : "UTC"};
}

} // namespace

int run(const arguments& given) {
    if (given.at_least)
        checked_length("--at-least", *given.at_least);
    require_program(given.command.front());
    const signal_relay signals;
    const int status = run_locked(given, signals);
    signals.repeat_interrupt(status);
    return status;
}

int cron(const arguments& given) {
    const schedule when = schedule_of(given);
    require_program(given.command.front()); // Or this instance would take ticks from the others.
    const signal_relay signals;
    blocking_client locks{given.client};
    try {
        static_cast<void>(locks.inspect(given.name));
    } catch (const error& failure) {
        if (exit_status_for(failure.code()) != exit_status::no_quorum)
            throw;
        say(explain(failure.report()));
    }

    given.client.logger->set_level(given.quiet ? spdlog::level::warn : spdlog::level::info);
    const nesting nest{given};
    const auto run_command = [&](const job_run& current) {
        command_line command{given.command, nest.environment(current.lease.fence()),
                             signals.original_mask()};
        command.environment["REDLOCK_TICK"] = as_text(current.tick);
        command.environment["REDLOCK_ATTEMPT"] = std::to_string(current.attempt);
        if (const int status = supervise(std::move(command), current.lease, signals, nest, given))
            throw job_failure{fmt::format("exit status {}", status)};
    };
    scheduled_job job{
        locks,
        given.name,
        when,
        run_command,
        {.max_hold = given.max_hold, .max_delay = given.max_delay, .attempts = given.attempts}};
    const std::stop_callback on_signal{signals.stop_token(), [&] { job.drain(); }};
    job.run();
    return 0;
}

} // namespace redlock::cli
