#pragma once

#include <redlock/detail/call.hpp>
#include <redlock/detail/saved_options.hpp>
#include <redlock/detail/with_lock.hpp>
#include <redlock/history.hpp>
#include <redlock/lease.hpp>
#include <redlock/name_list.hpp>
#include <redlock/name_view.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>
#include <redlock/statistics.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution_context.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock {

namespace detail {

void start_acquire(const caller& from, waiter awaiting, std::string name, saved_options options,
                   bool wait);
void start_acquire_all(const caller& from, waiter awaiting, name_list names, saved_options options,
                       bool wait);
void start_adopt(const caller& from, waiter awaiting, std::string exported, saved_options options);
void start_inspect(const caller& from, waiter awaiting, std::string name);
void start_observe(const caller& from, waiter awaiting, std::string name, const report& known);
void start_list(const caller& from, waiter awaiting, std::string pattern);
void start_waiters(const caller& from, waiter awaiting, std::string name);
void start_history(const caller& from, waiter awaiting, std::string name);
void start_repair(const caller& from, waiter awaiting);
void start_break(const caller& from, waiter awaiting, std::string name, break_options options);
void start_wait_ready(const caller& from, waiter awaiting, std::optional<interval> timeout);
void start_drain(const caller& from, waiter awaiting, std::optional<interval> timeout);
void start_close(const caller& from, waiter awaiting);

template <>
report take<report>(core::outcome& result, caller& from);
template <>
std::vector<std::string> take<std::vector<std::string>>(core::outcome& result, caller& from);
template <>
std::vector<holder> take<std::vector<holder>>(core::outcome& result, caller& from);
template <>
std::vector<past_run> take<std::vector<past_run>>(core::outcome& result, caller& from);

class job_runner;

} // namespace detail

/// Locks over a quorum of independent Redis masters.
///
/// All members but assignment and destruction are safe from any thread. Each asynchronous call
/// takes any Asio completion token and completes exactly once, on its handler's executor, never
/// inside the initiating function. Without a token, it is for `co_await`.
///
/// A cancelled call ends with `operation_aborted`. Those that cannot undo what they have done
/// ignore `total` cancellation. In a forked child, every call fails with `errc::forked`.
class client {
public:
    using executor_type = boost::asio::any_io_executor;

    /// Starts connecting; calls can be made at once. Throws `redlock::error` for bad options.
    client(const executor_type& executor, const client_options& options);

    template <std::derived_from<boost::asio::execution_context> Context>
    client(Context& context, const client_options& options)
        : client{executor_type{context.get_executor()}, options} {}

    client(const client&) = delete;
    client& operator=(const client&) = delete;
    client(client&& other) noexcept = default;
    client& operator=(client&& other) noexcept;

    /// Starts `async_close`, and does not wait for it.
    ~client();

    [[nodiscard]] executor_type get_executor() const;

    [[nodiscard]] interval max_ttl() const noexcept;

    /// `client_options::logger`, or the one that stands in for it.
    [[nodiscard]] std::shared_ptr<spdlog::logger> logger() const;

    /// Each node's state, in the order of `client_options::nodes`.
    [[nodiscard]] std::vector<node_health> health() const;

    /// It includes every call that has completed.
    [[nodiscard]] statistics stats() const;

    /// Acquires a lock, waiting for its holder and through outages. Waiters are served in the order
    /// in which they came.
    ///
    /// Completion: `void(error_code, lease)`. After an error the lease is empty and has the report.
    /// Errors: `misconfigured`, `name_conflict`, `too_slow`, `overloaded`, `invalid_option`. At the
    /// timeout, what stood in the way: `busy`, `no_quorum`, `recovering`, or else `timed_out`.
    /// Cancellation: unlocks on every node.
    template <class Token = default_token_t>
    auto async_acquire(name_view name, const acquire_options& options,
                       Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_acquire, lease>(
            self_, std::forward<Token>(token), std::string{name}, detail::saved_options{options},
            true);
    }

    template <detail::token Token = default_token_t>
    auto async_acquire(name_view name, Token&& token = Token{default_token}) {
        return async_acquire(name, {}, std::forward<Token>(token));
    }

    /// Acquires a lock if it is free.
    ///
    /// Completion: `void(error_code, lease)`. If someone else holds the lock there is no error,
    /// and the lease is empty with a report that says who.
    /// Errors: those of `async_acquire` but `busy`, without waiting.
    /// Cancellation: unlocks on every node.
    template <class Token = default_token_t>
    auto async_try_acquire(name_view name, const acquire_options& options,
                           Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_acquire, lease>(
            self_, std::forward<Token>(token), std::string{name}, detail::saved_options{options},
            false);
    }

    template <detail::token Token = default_token_t>
    auto async_try_acquire(name_view name, Token&& token = Token{default_token}) {
        return async_try_acquire(name, {}, std::forward<Token>(token));
    }

    /// Acquires all of several locks, or none, as one lease that is lost when any of them is. It
    /// takes them in sorted order, so such calls cannot deadlock with each other.
    ///
    /// Completion, errors and cancellation: as `async_acquire`.
    template <class Token = default_token_t>
    auto async_acquire_all(name_list names, const acquire_options& options,
                           Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_acquire_all, lease>(
            self_, std::forward<Token>(token), std::move(names), detail::saved_options{options},
            true);
    }

    template <detail::token Token = default_token_t>
    auto async_acquire_all(name_list names, Token&& token = Token{default_token}) {
        return async_acquire_all(std::move(names), {}, std::forward<Token>(token));
    }

    /// The same, if all are free. Completion, errors and cancellation: as `async_try_acquire`.
    template <class Token = default_token_t>
    auto async_try_acquire_all(name_list names, const acquire_options& options,
                               Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_acquire_all, lease>(
            self_, std::forward<Token>(token), std::move(names), detail::saved_options{options},
            false);
    }

    template <detail::token Token = default_token_t>
    auto async_try_acquire_all(name_list names, Token&& token = Token{default_token}) {
        return async_try_acquire_all(std::move(names), {}, std::forward<Token>(token));
    }

    /// Acquires one name or several, runs the coroutine `body(lease&)`, cancels it if the lease is
    /// lost, and releases after it has ended. The body runs on the handler's executor; for a future
    /// or an `any_completion_handler`, on the client's.
    ///
    /// Completion: as `co_spawn`: `void(std::exception_ptr)`, or `void(std::exception_ptr, T)` for
    /// a body that returns `awaitable<T>`.
    /// Errors: a `redlock::error` if the lock was not acquired, or was lost before the body ended;
    /// otherwise whatever the body threw. A loss after the body has ended is no error.
    /// Cancellation: goes to the acquire, or to the body. Like any coroutine, that heeds only
    /// terminal cancellation unless it says otherwise. `total` is ignored once the body has begun.
    template <std::invocable<lease&> Body, class Token = default_token_t>
    auto async_with_lock(name_list names, const acquire_options& options, Body body,
                         Token&& token = Token{default_token}) {
        return detail::async_with_lock(self_, std::move(names), options, std::move(body),
                                       std::forward<Token>(token));
    }

    template <std::invocable<lease&> Body, class Token = default_token_t>
    auto async_with_lock(name_list names, Body body, Token&& token = Token{default_token}) {
        return async_with_lock(std::move(names), {}, std::move(body), std::forward<Token>(token));
    }

    /// Takes over the lock that `lease::async_export` gave this text for. The lock is never free in
    /// between. A fenced lease gets a new, larger fence.
    ///
    /// Completion: `void(error_code, lease)`.
    /// Errors: `lost` if the export has expired or was adopted before; otherwise those of
    /// `async_try_acquire`.
    /// Cancellation: unlocks on every node that the call has reached. Not `total`.
    template <class Token = default_token_t>
    auto async_adopt(std::string_view exported, const acquire_options& options,
                     Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_adopt, lease>(self_, std::forward<Token>(token),
                                                              std::string{exported},
                                                              detail::saved_options{options});
    }

    template <detail::token Token = default_token_t>
    auto async_adopt(std::string_view exported, Token&& token = Token{default_token}) {
        return async_adopt(exported, {}, std::forward<Token>(token));
    }

    /// Asks every node who holds a lock, and changes nothing.
    ///
    /// Completion: `void(error_code, report)`. The report has a `holder` unless the lock is free.
    /// Errors: `no_quorum`, `recovering`, `misconfigured`, `name_conflict`, `overloaded`,
    /// `invalid_option`.
    /// Cancellation: ends the wait.
    template <class Token = default_token_t>
    auto async_inspect(name_view name, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_inspect, report>(self_, std::forward<Token>(token),
                                                                 std::string{name});
    }

    /// Waits until a quorum shows another holder than `known` does, or shows that there is none.
    /// With an empty report, it waits for the first certain answer. It looks five times a second,
    /// so it can miss a brief holder.
    ///
    /// Completion: `void(error_code, report)`.
    /// Errors: `misconfigured`, `name_conflict`, `overloaded`, `invalid_option`.
    /// Cancellation: ends the wait.
    template <class Token = default_token_t>
    auto async_observe(name_view name, const report& known, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_observe, report>(self_, std::forward<Token>(token),
                                                                 std::string{name}, report{known});
    }

    /// Finds this library's locks and records whose names match a Redis glob, in short steps that
    /// do not stall a server.
    ///
    /// Completion: `void(error_code, std::vector<std::string>)`: the sorted names that some node
    /// has. `async_inspect` tells which are held.
    /// Errors: `no_quorum`, `recovering`, `misconfigured`, `overloaded`, `invalid_option`.
    /// Cancellation: ends the search.
    template <class Token = default_token_t>
    auto async_list(name_view pattern, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_list, std::vector<std::string>>(
            self_, std::forward<Token>(token), std::string{pattern});
    }

    /// Lists who waits for a lock, up to 1,000, in the order in which they will get it. Of the
    /// calls that wait in one client, the nodes know only the first.
    ///
    /// Completion: `void(error_code, std::vector<holder>)`. `acquired_at` is when each began to
    /// wait. Errors and cancellation: as `async_inspect`.
    template <class Token = default_token_t>
    auto async_waiters(name_view name, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_waiters, std::vector<holder>>(
            self_, std::forward<Token>(token), std::string{name});
    }

    /// Gets the latest runs of a scheduled job, about a hundred. It hears every node that it can
    /// reach, and copies the name's history and its record to those that lack them.
    ///
    /// Completion: `void(error_code, std::vector<past_run>)`, the latest first.
    /// Errors and cancellation: as `async_inspect`.
    template <class Token = default_token_t>
    auto async_history(name_view name, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_history, std::vector<past_run>>(
            self_, std::forward<Token>(token), std::string{name});
    }

    /// Copies all records and histories of this `key_prefix` and `group` to the nodes that lack
    /// them. A client does that by itself when it sees a node recover.
    ///
    /// Completion: `void(error_code)`.
    /// Errors: `no_quorum`, `recovering`, `misconfigured`, `overloaded`.
    /// Cancellation: ends the copying.
    template <class Token = default_token_t>
    auto async_repair(Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_repair>(self_, std::forward<Token>(token));
    }

    /// Makes the holder lose a lock at its next renewal. The keys become tombstones that live as
    /// long as they would have, so nobody else starts sooner. A record is deleted.
    ///
    /// Completion: `void(error_code, report)`. The report shows what was there before.
    /// Errors: `busy` for another library's lock; otherwise those of `async_inspect`.
    /// Cancellation: ends the wait, not the breaking. Not `total`.
    template <class Token = default_token_t>
    auto async_break(name_view name, break_options options, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_break, report>(self_, std::forward<Token>(token),
                                                               std::string{name}, options);
    }

    template <std::same_as<bool> Bool, class Token = default_token_t>
    auto async_break(name_view name, Bool force, Token&& token = Token{default_token}) {
        return async_break(name, break_options{.force = force}, std::forward<Token>(token));
    }

    /// Waits until a quorum of nodes votes.
    ///
    /// Completion: `void(error_code)`.
    /// Errors: `misconfigured`, `overloaded`, `invalid_option`. At the timeout, `no_quorum`,
    /// `recovering`, or else `timed_out`. `operation_aborted` while the client drains.
    /// Cancellation: ends the wait.
    template <class Token = default_token_t>
    auto async_wait_ready(std::optional<interval> timeout, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_wait_ready>(self_, std::forward<Token>(token),
                                                            timeout);
    }

    template <detail::token Token = default_token_t>
    auto async_wait_ready(Token&& token = Token{default_token}) {
        return async_wait_ready(std::nullopt, std::forward<Token>(token));
    }

    /// Shuts down gently. It cancels the calls that wait for a lock, and refuses new ones but
    /// re-entries of one name. Leases go on renewing, and once all are released or lost, it closes
    /// the client.
    ///
    /// Completion: `void(error_code)`, as `async_close`.
    /// Errors: `timed_out` if leases were still held at the timeout. The client is then closed too.
    /// Cancellation: ends the wait, not the draining. Not `total`.
    template <class Token = default_token_t>
    auto async_drain(std::optional<interval> timeout, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_drain>(self_, std::forward<Token>(token), timeout);
    }

    /// Cancels pending calls, gives pending releases up to `node_timeout`, and disconnects. Live
    /// leases are lost, and their keys are left to expire, since their work may still be running.
    ///
    /// Completion: `void(error_code)`, once the client has no more work for its executor.
    /// Errors: none but cancellation.
    /// Cancellation: ends the wait, not the closing. Not `total`.
    template <class Token = default_token_t>
    auto async_close(Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_close>(self_, std::forward<Token>(token));
    }

private:
    friend class detail::job_runner;

    detail::caller self_;
};

} // namespace redlock
