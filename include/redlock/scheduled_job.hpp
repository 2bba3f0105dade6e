#pragma once

#include <redlock/blocking_client.hpp>
#include <redlock/client.hpp>
#include <redlock/history.hpp>
#include <redlock/lease.hpp>
#include <redlock/options.hpp>
#include <redlock/schedule.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>

#include <chrono>
#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace redlock {

struct job_options {
    /// Unset or empty: the client's.
    std::optional<interval> ttl{};
    std::string task{};

    /// A run is told to stop, and loses the lock, after this long.
    std::optional<interval> max_hold{};

    /// How late a tick may still start, as after an outage. Once the next is due, it never does.
    /// Unset: 30 minutes.
    std::optional<interval> max_delay{};

    /// A tick stays on record for this long, or until the next tick if that is later, plus
    /// `max_delay`. That covers instances of version 0.1.0 whose clocks are behind.
    interval max_clock_skew = std::chrono::hours{1};

    /// From 1 to 20. Above 1, a tick is run again if its run throws, is stopped, or is not known to
    /// have finished. So its work must be safe to repeat.
    unsigned attempts = 1;
};

/// For a run to throw. Its text goes into the job's history, which every client can read. That of
/// any other exception is only logged, since it may hold a secret.
class job_failure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// What a job's function is given.
struct job_run {
    std::chrono::sys_seconds tick;

    /// On the job's name, with a fence.
    const redlock::lease& lease;

    /// Is stopped when the lease is lost or the job is stopped. A coroutine is also cancelled.
    std::stop_token stop;

    /// Counted from 1, over all instances.
    unsigned attempt = 1;
};

namespace detail {

/// Exactly one is set.
struct job_body {
    std::function<void(const job_run&)> function{};
    std::function<asio::awaitable<void>(const job_run&)> coroutine{};

    template <std::invocable<const job_run&> Body>
    static job_body from(Body body) {
        if constexpr (std::is_same_v<std::invoke_result_t<Body&, const job_run&>,
                                     asio::awaitable<void>>) {
            return {.coroutine = std::move(body)};
        } else {
            static_assert(std::is_void_v<std::invoke_result_t<Body&, const job_run&>>,
                          "a job returns void or awaitable<void>");
            return {.function = std::move(body)};
        }
    }
};

/// `done` is called on the client's executor.
void start(const std::shared_ptr<job_runner>& job, asio::cancellation_slot slot,
           asio::any_completion_handler<void(std::exception_ptr)> done);

struct initiate_job {
    using executor_type = asio::any_io_executor;

    [[nodiscard]] executor_type get_executor() const noexcept { return executor; }

    template <class Handler>
    void operator()(Handler handler) const {
        const asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
        start(job, slot,
              [pending = pending_handler<Handler>{std::move(handler), executor},
               running = executor](std::exception_ptr failure) mutable {
                  std::move(pending).post(&running, std::tuple{std::move(failure)});
              });
    }

    std::shared_ptr<job_runner> job;
    executor_type executor;
};

} // namespace detail

/// Runs each tick of a schedule on one of the instances that have a job of this name. Runs never
/// overlap: a tick that comes during a run is skipped. The other instances log who ran it. Ticks
/// come by the nodes' clocks.
///
/// A function runs on a thread of its own, and may block. That thread has the signal mask of the
/// thread that started the job. A coroutine runs on a strand of the client's executor. What either
/// throws is logged. The client must outlive `run` or `async_run`.
class scheduled_job {
public:
    template <class Body>
    scheduled_job(client& locks, name_view name, schedule when, Body body,
                  const job_options& options = {})
        : scheduled_job{detail::job_body::from(std::move(body)), locks, name, std::move(when),
                        options} {}

    template <class Body>
    scheduled_job(blocking_client& locks, name_view name, schedule when, Body body,
                  const job_options& options = {})
        : scheduled_job{locks.async(), name, std::move(when), std::move(body), options} {}

    scheduled_job(const scheduled_job&) = delete;
    scheduled_job& operator=(const scheduled_job&) = delete;

    /// Calls `stop`, and does not wait.
    ~scheduled_job();

    /// Follows the schedule until `stop`. A job runs once in its life.
    ///
    /// Completion: `void(std::exception_ptr)`, after the last run has ended and released.
    /// Errors: a `redlock::error`, at once for a bad name or option, or when the client is closed.
    /// Cancellation: calls `stop`. Not `total`.
    template <class Token = default_token_t>
    auto async_run(Token&& token = Token{default_token}) {
        std::decay_t<Token> copy = std::forward<Token>(token);
        return boost::asio::async_initiate<std::decay_t<Token>, void(std::exception_ptr)>(
            detail::initiate_job{runner_, executor_}, copy);
    }

    /// `async_run`, waited for. Another thread must be running the client's executor.
    void run();

    /// Starts no more runs, and tells the current one to stop. Safe from any thread.
    void stop();

    /// Starts no more runs, and lets the current one finish. Safe from any thread.
    void drain();

private:
    scheduled_job(detail::job_body body, client& locks, name_view name, schedule when,
                  const job_options& options);

    client::executor_type executor_;
    std::shared_ptr<detail::job_runner> runner_;
};

} // namespace redlock
