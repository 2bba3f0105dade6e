// Two locks make a run. The tick's own lock chooses the instance, and becomes the record that
// keeps an instance with a slower clock from running it again. The job's lock keeps runs apart.

#include <redlock/scheduled_job.hpp>

#include "client/guarded_run.hpp"
#include "client/submit.hpp"
#include "common/fork.hpp"
#include "common/refusal.hpp"
#include "common/signals.hpp"

#include <redlock/error.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <spdlog/fmt/chrono.h>
#include <spdlog/logger.h>

#include <algorithm>
#include <atomic>

namespace redlock {
namespace detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;
using std::chrono::seconds;
using std::chrono::sys_seconds;
using wall_clock = std::chrono::system_clock;
using wall_time = wall_clock::time_point;

constexpr auto results = asio::as_tuple(asio::use_awaitable);

/// A run that is just ending is no reason to skip a tick.
constexpr auto grace = 200ms;

std::string as_text(sys_seconds tick) {
    return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(wall_clock::to_time_t(tick)));
}

} // namespace

class job_runner : public std::enable_shared_from_this<job_runner> {
public:
    job_runner(job_body body, client& locks, std::string_view name, schedule when,
               job_options options)
        : body_{std::move(body)},
          locks_{&locks},
          name_{name},
          when_{std::move(when)},
          options_{std::move(options)} {}

    void start(asio::any_completion_handler<void(std::exception_ptr)> done) {
        home_.refuse_if_inherited();
        starters_signal_mask_ = signal_mask();
        asio::co_spawn(
            strand_, [self = shared_from_this()] { return self->follow_schedule(); },
            [done = std::move(done)](std::exception_ptr failure) mutable {
                done(std::move(failure));
            });
    }

    void stop() {
        if (stopped_.exchange(true) || !started_ || home_.is_inherited())
            return;
        asio::post(strand_, [self = shared_from_this()] {
            self->timer_.cancel();
            if (self->run_)
                self->run_->cancel();
        });
    }

private:
    struct tick {
        sys_seconds at;
        sys_seconds next;
        wall_time stale_from;
    };

    [[nodiscard]] tick tick_after(sys_seconds time) const {
        const sys_seconds at = when_.next(time);
        const sys_seconds next = when_.next(at);
        const auto delay = std::chrono::ceil<wall_clock::duration>(max_delay_);
        return {at, next, std::min<wall_time>(next, at + delay)};
    }

    [[nodiscard]] std::string record_name(const tick& due) const {
        return fmt::format("{}{}:{}", name_, record_suffix, as_text(due.at));
    }

    [[nodiscard]] acquire_options run_terms(std::optional<interval> timeout = {}) const {
        return {.ttl = options_.ttl,
                .timeout = timeout,
                .task = options_.task,
                .max_hold = options_.max_hold,
                .fence = true};
    }

    void log(spdlog::level::level_enum level, const tick& due, std::string_view what) const {
        logger_->log(level, "redlock: job {:?}, tick {}: {}", name_, as_text(due.at), what);
    }

    asio::awaitable<void> follow_schedule() {
        if (started_.exchange(true))
            throw error{{.code = errc::invalid_option,
                         .name = name_,
                         .detail = "this job has already been run"}};
        tick due = tick_after(floor<seconds>(wall_clock::now()));
        co_await check_arguments(due);
        log(spdlog::level::info, due, "this is the first tick");
        while (co_await sleep_until(due.at)) {
            sys_seconds dealt_with = due.at;
            if (const wall_time now = wall_clock::now(); now >= due.stale_from) {
                log(spdlog::level::warn, due,
                    "missed, since this instance was paused or its clock stepped");
                dealt_with = last_stale_tick(due, now);
            } else if (co_await compete(due)) {
                dealt_with = std::max(due.at, floor<seconds>(wall_clock::now() - grace));
                if (dealt_with >= due.next)
                    log(spdlog::level::warn, due,
                        "the run outlasted the next tick, which is skipped");
            }
            due = tick_after(dealt_with);
        }
    }

    /// A time from which the next tick is not stale.
    [[nodiscard]] sys_seconds last_stale_tick(const tick& stale, wall_time now) const {
        sys_seconds time = std::max(stale.at, floor<seconds>(now - max_delay_));
        for (tick later = tick_after(time); later.stale_from <= now; later = tick_after(time))
            time = later.at;
        return time;
    }

    /// A call without time is checked and not sent, so a mistake shows now and not at the tick.
    asio::awaitable<void> check_arguments(const tick& first) {
        for (const std::string& name : std::array{name_, record_name(first)}) {
            const auto [code, none] = co_await locks_->async_acquire(name, run_terms(0s), results);
            if (code != errc::timed_out)
                throw error{none.report()};
        }
    }

    /// Returns false if the job was stopped. The wall clock may step, so it looks every second.
    asio::awaitable<bool> sleep_until(wall_time time) {
        while (!stopped_ && wall_clock::now() < time) {
            timer_.expires_after(std::min<wall_clock::duration>(time - wall_clock::now(), 1s));
            co_await timer_.async_wait(results);
        }
        co_return !stopped_;
    }

    /// Returns whether the tick ran here. Whoever has its turn may yet fail or die, so the others
    /// go on until they see the record.
    asio::awaitable<bool> compete(const tick& due) {
        const wall_time grace_ends = wall_clock::now() + grace;
        for (std::chrono::milliseconds pause = 4ms;; pause = std::min(2 * pause, 1000ms)) {
            lease held;
            const wall_time asked_at = wall_clock::now();
            const report why = co_await claim(due, grace_ends, held);
            if (!why.code) {
                co_await run(due, held);
                co_return true;
            }
            held = {};
            if (why.code == asio::error::operation_aborted)
                throw error{why};
            const bool taken = why.code == errc::busy && why.holder;
            if (taken && why.holder->kind == key_kind::record) {
                log(spdlog::level::info, due, "run by " + to_string(*why.holder));
                co_return false;
            }
            if (taken && why.name == name_) {
                log(spdlog::level::warn, due,
                    "not started; the lock is still held by " + to_string(*why.holder));
                if (!co_await outlives(*why.holder, asked_at, due))
                    co_return false;
            }
            if (wall_clock::now() + pause >= due.stale_from) {
                log(spdlog::level::warn, due, "missed: " + why.message());
                co_return false;
            }
            if (!co_await sleep_until(wall_clock::now() + pause))
                co_return false;
        }
    }

    /// Takes both locks and stores the record, or says what stood in the way.
    asio::awaitable<report> claim(const tick& due, wall_time grace_ends, lease& held) {
        const std::string record = record_name(due);
        // Short enough for another instance to take over if this one dies now.
        const interval turn_ttl =
            std::min(std::max<interval>(max_delay_ / 2, 1s), locks_->max_ttl());
        const acquire_options turn_terms{.ttl = turn_ttl, .task = options_.task};
        auto [code, turn] = co_await locks_->async_try_acquire(record, turn_terms, results);
        if (turn.report().code)
            co_return turn.report();

        std::tie(code, held) = co_await locks_->async_try_acquire(name_, run_terms(), results);
        if (held.report().code == errc::busy) {
            auto [waited, freed] = co_await locks_->async_acquire(
                name_, run_terms(grace_ends - wall_clock::now()), results);
            if (!waited)
                held = std::move(freed);
        }
        if (held.report().code)
            co_return held.report();

        // Once the tick is stale, the record of another instance's run may have been lost.
        if (stopped_ || wall_clock::now() >= due.stale_from)
            co_return report{.code = errc::timed_out, .name = record};

        const interval lifetime = std::max<interval>(max_skew_, due.next - due.at) + max_delay_;
        std::tie(code) =
            co_await turn.async_release_after(std::min(lifetime, longest_interval), results);
        co_return report{.code = code, .name = record};
    }

    /// Whether the holder's key runs out while the tick can still start. One that is renewed or
    /// released belonged to a run, and a tick never queues behind a run.
    asio::awaitable<bool> outlives(const holder& other, wall_time asked_at, const tick& due) {
        const wall_time earliest = asked_at + other.expires_in;
        const wall_time latest = wall_clock::now() + other.expires_in;
        if (earliest >= due.stale_from || !co_await sleep_until(earliest - grace))
            co_return false;
        const wall_time looked_at = wall_clock::now();
        const auto [code, seen] = co_await locks_->async_inspect(name_, results);
        if (!seen.holder)
            co_return wall_clock::now() >= earliest;
        if (seen.holder->value != other.value || looked_at + seen.holder->expires_in > latest)
            co_return false;
        co_return co_await sleep_until(wall_clock::now() + seen.holder->expires_in);
    }

    asio::awaitable<void> run(const tick& due, lease& held) {
        run_ = std::make_shared<guarded_run>(strand_);
        if (stopped_)
            run_->cancel();
        const job_run current{due.at, held, run_->stop_token()};
        const guarded_run::body work = [&] {
            return body_.coroutine ? body_.coroutine(current) : call_function(current);
        };
        log(spdlog::level::info, due, "running here");
        try {
            co_await run_->run(held, work);
        } catch (const std::exception& thrown) {
            const bool obeyed = current.stop.stop_requested();
            log(obeyed ? spdlog::level::warn : spdlog::level::err, due,
                fmt::format("the run {}: {:?}", obeyed ? "was stopped" : "failed",
                            std::string_view{thrown.what()}));
        } catch (...) {
            log(spdlog::level::err, due, "the run failed with an unknown exception");
        }
        run_ = nullptr;
        co_await held.async_release(results);
    }

    asio::awaitable<void> call_function(const job_run& current) {
        auto own_thread = with_signals_blocked([] { return asio::thread_pool{1}; });
        co_await asio::co_spawn(
            own_thread,
            [&]() -> asio::awaitable<void> {
                // A process that the function starts inherits the mask, and must be able to get
                // the TERM that stops it when the lease is lost.
                exchange_signal_mask(starters_signal_mask_);
                co_return body_.function(current);
            },
            asio::bind_cancellation_slot(asio::cancellation_slot{}, asio::use_awaitable));
    }

    home_process home_;
    ::sigset_t starters_signal_mask_{};
    job_body body_;
    client* locks_;
    std::shared_ptr<spdlog::logger> logger_ = locks_->logger();
    std::string name_;
    schedule when_;
    job_options options_;
    interval max_delay_ =
        checked_length("max_delay", options_.max_delay.value_or(locks_->max_ttl() / 2));
    interval max_skew_ = checked_length("max_clock_skew", options_.max_clock_skew);

    strand strand_{locks_->get_executor()};
    asio::steady_timer timer_{strand_};
    std::atomic<bool> started_ = false;
    std::atomic<bool> stopped_ = false;
    std::shared_ptr<guarded_run> run_; ///< Null between runs.
};

void start(const std::shared_ptr<job_runner>& job, asio::cancellation_slot slot,
           asio::any_completion_handler<void(std::exception_ptr)> done) {
    if (slot.is_connected()) {
        slot.assign([job](asio::cancellation_type type) {
            if (heeds(irreversible, type))
                job->stop();
        });
    }
    job->start(std::move(done));
}

} // namespace detail

scheduled_job::scheduled_job(detail::job_body body, client& locks, name_view name, schedule when,
                             job_options options)
    : executor_{locks.get_executor()},
      runner_{std::make_shared<detail::job_runner>(std::move(body), locks, name, std::move(when),
                                                   std::move(options))} {}

scheduled_job::~scheduled_job() { // NOLINT(bugprone-exception-escape): only for lack of memory.
    stop();
}

void scheduled_job::run() {
    async_run(boost::asio::use_future).get();
}

void scheduled_job::stop() {
    runner_->stop();
}

} // namespace redlock
