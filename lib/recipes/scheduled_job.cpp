// The engine decides which instance runs a tick. This runs it, and tells the engine how that went.

#include <redlock/scheduled_job.hpp>

#include "client/guarded_run.hpp"
#include "client/submit.hpp"
#include "common/fork.hpp"
#include "common/refusal.hpp"
#include "common/signals.hpp"
#include "core/records/job.hpp"
#include "net/backend.hpp"

#include <redlock/error.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/crc.hpp>
#include <spdlog/logger.h>

#include <atomic>
#include <utility>

namespace redlock {
namespace detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::sys_seconds;

constexpr auto results = asio::as_tuple(asio::use_awaitable);

void start_command(const caller& from, waiter awaiting, core::command request) {
    submit(from, std::move(request), std::move(awaiting));
}

std::string id_of(const schedule& when) {
    const std::string text = fmt::format("{} {}", when.time_zone(), when.expression());
    boost::crc_32_type checksum;
    checksum.process_bytes(text.data(), text.size());
    return fmt::format("{:08x}", checksum.checksum());
}

std::shared_ptr<core::job> make_job(std::string_view name, const schedule& when,
                                    const job_options& options) {
    constexpr unsigned most_attempts = 20;
    if (options.attempts == 0 || options.attempts > most_attempts) {
        refuse_option(fmt::format("attempts is {}; it must be from 1 to {}", options.attempts,
                                  most_attempts));
    }
    const acquire_options terms{
        .ttl = options.ttl, .task = options.task, .max_hold = options.max_hold, .fence = true};
    return std::make_shared<core::job>(
        core::job{.name = std::string{name},
                  .lease = terms,
                  .next = [when](sys_seconds after) { return when.next(after); },
                  .schedule = id_of(when),
                  .max_delay = checked_length("max_delay", options.max_delay.value_or(30min)),
                  .max_clock_skew = checked_length("max_clock_skew", options.max_clock_skew),
                  .attempts = options.attempts});
}

/// The next three ticks, for the log. Their weekdays reveal a day number that was written for
/// another cron dialect.
std::string coming_ticks(const schedule& when, std::chrono::system_clock::time_point now) {
    std::string text;
    auto time = std::chrono::floor<std::chrono::seconds>(now);
    for (int count = 0; count != 3 && (time = when.next(time)) != sys_seconds::max(); ++count)
        text += (count == 0 ? "its next ticks are " : ", ") + when.local_text(time);
    return text.empty() ? "it has no further tick" : text;
}

} // namespace

class job_runner : public std::enable_shared_from_this<job_runner> {
public:
    job_runner(job_body body, client& locks, std::string_view name, schedule when,
               const job_options& options)
        : body_{std::move(body)},
          locks_{&locks},
          when_{std::move(when)},
          job_{make_job(name, when_, options)} {
        if (!backend_)
            refuse_option("the job's client has been moved from");
    }

    void start(asio::any_completion_handler<void(std::exception_ptr)> done) {
        home_.refuse_if_inherited();
        starters_signal_mask_ = signal_mask();
        ++backend_->jobs;
        asio::co_spawn(
            strand_, [self = shared_from_this()] { return self->follow_schedule(); },
            [done = std::move(done), shared = backend_](std::exception_ptr failure) mutable {
                done(std::move(failure));
                --shared->jobs;
            });
    }

    void stop(bool lets_run_finish) {
        stopped_ = true;
        const bool is_repeated = !lets_run_finish && run_is_stopped_.exchange(true);
        if (is_repeated || !started_ || home_.is_inherited())
            return;
        asio::post(strand_, [self = shared_from_this(), lets_run_finish] {
            self->waiting_.emit(asio::cancellation_type::terminal);
            if (self->run_ && !lets_run_finish)
                self->run_->cancel();
        });
    }

private:
    void log(spdlog::level::level_enum level, std::string_view what) const {
        logger_->log(level, "redlock: job {:?}, tick {}: {}", job_->name,
                     core::as_text(job_->claimed.at), what);
    }

    [[nodiscard]] core::command note(wire::stage stage, std::string detail = {}) const {
        return core::note_run_command{job_, stage, std::move(detail)};
    }

    asio::awaitable<void> follow_schedule() {
        if (started_.exchange(true))
            throw error{{.code = errc::invalid_option,
                         .name = job_->name,
                         .detail = "this job has already been run"}};
        logger_->info("redlock: job {:?} is scheduled in {}; {}", job_->name, when_.time_zone(),
                      coming_ticks(when_, backend_->now().wall));
        const core::command await_run = core::await_run_command{job_};
        while (!stopped_) {
            auto [code, held] = co_await async_call<start_command, lease>(
                locks_->self_, asio::bind_cancellation_slot(waiting_.slot(), results), await_run);
            if (code && !stopped_)
                throw error{held.report()};
            if (code)
                break;
            const core::command ending = co_await run(held);
            co_await async_call<start_command>(locks_->self_, results, ending);
            co_await held.async_release(results);
        }
    }

    /// Returns the note of how it ended.
    asio::awaitable<core::command> run(lease& held) {
        const auto running = std::make_shared<guarded_run>(strand_);
        const job_run current{job_->claimed.at, held, running->stop_token(), job_->attempt};
        bool has_started = false;
        const guarded_run::body work = [&] {
            has_started = true;
            log(spdlog::level::info,
                current.attempt == 1 ? "running here"
                                     : fmt::format("attempt {}, running here", current.attempt));
            submit(locks_->self_, note(wire::stage::started));
            return body_.coroutine ? body_.coroutine(current) : call_function(current);
        };
        std::optional<std::string> thrown;
        std::string detail;
        try {
            run_ = running;
            if (!stopped_)
                co_await running->run(held, work);
        } catch (const job_failure& failure) {
            thrown = detail = failure.what();
        } catch (const std::exception& failure) {
            thrown = failure.what();
        } catch (...) {
            thrown = "an unknown exception";
        }
        run_ = nullptr;
        const wire::stage ending = ending_of(has_started, current.stop.stop_requested(), thrown);
        co_return note(ending, std::move(detail));
    }

    /// Also logs it.
    [[nodiscard]] wire::stage ending_of(bool has_started, bool was_stopped,
                                        const std::optional<std::string>& thrown) const {
        const std::string cause = thrown ? fmt::format(": {:?}", *thrown) : "";
        if (!has_started) {
            log(spdlog::level::info, "given back before it started" + cause);
            return wire::stage::returned;
        }
        if (was_stopped) {
            log(spdlog::level::warn, "the run was stopped" + cause);
            return wire::stage::stopped;
        }
        log(thrown ? spdlog::level::err : spdlog::level::info,
            thrown ? "the run failed" + cause : "the run succeeded");
        return thrown ? wire::stage::failed : wire::stage::succeeded;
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
    std::shared_ptr<backend> backend_ = locks_->self_.backend;
    std::shared_ptr<spdlog::logger> logger_ = locks_->logger();
    schedule when_;
    std::shared_ptr<core::job> job_;

    strand strand_{locks_->get_executor()};
    asio::cancellation_signal waiting_;
    std::atomic<bool> run_is_stopped_ = false;
    std::atomic<bool> started_ = false;
    std::atomic<bool> stopped_ = false;
    std::shared_ptr<guarded_run> run_; ///< Null between runs.
};

void start(const std::shared_ptr<job_runner>& job, asio::cancellation_slot slot,
           asio::any_completion_handler<void(std::exception_ptr)> done) {
    if (slot.is_connected()) {
        slot.assign([job](asio::cancellation_type type) {
            if (heeds(irreversible, type))
                job->stop(false);
        });
    }
    job->start(std::move(done));
}

} // namespace detail

scheduled_job::scheduled_job(detail::job_body body, client& locks, name_view name, schedule when,
                             const job_options& options)
    : executor_{locks.get_executor()},
      runner_{std::make_shared<detail::job_runner>(std::move(body), locks, name, std::move(when),
                                                   options)} {}

scheduled_job::~scheduled_job() { // NOLINT(bugprone-exception-escape): only for lack of memory.
    stop();
}

void scheduled_job::run() {
    async_run(boost::asio::use_future).get();
}

void scheduled_job::stop() {
    runner_->stop(false);
}

void scheduled_job::drain() {
    runner_->stop(true);
}

} // namespace redlock
