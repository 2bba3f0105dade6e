#pragma once

#include <redlock/detail/call.hpp>
#include <redlock/detail/guarded_run.hpp>
#include <redlock/lease.hpp>
#include <redlock/name_list.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>
#include <redlock/statistics.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock {

namespace detail {
template <>
report take<report>(outcome& result, caller& from);
template <>
std::vector<std::string> take<std::vector<std::string>>(outcome& result, caller& from);
} // namespace detail

/// Locks over a quorum of independent Redis masters.
///
/// All members but assignment and destruction are safe from any thread. Each asynchronous call
/// takes any Asio completion token and completes exactly once, on its handler's executor, never
/// inside the initiating function. Every cancellation type is honoured, with `operation_aborted`.
class client {
public:
    using executor_type = boost::asio::any_io_executor;

    /// Starts connecting; calls can be made at once. Throws `redlock::error` for bad options.
    client(const executor_type& executor, const client_options& options);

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
    template <class Token>
    auto async_acquire(std::string_view name, const acquire_options& options, Token&& token) {
        return detail::async_call<lease>(self_, detail::acquire_command{name, options, true},
                                         std::forward<Token>(token));
    }

    template <class Token>
    auto async_acquire(std::string_view name, Token&& token) {
        return async_acquire(name, {}, std::forward<Token>(token));
    }

    /// Acquires a lock if it is free.
    ///
    /// Completion: `void(error_code, lease)`. If someone else holds the lock there is no error,
    /// and the lease is empty with a report that says who.
    /// Errors: those of `async_acquire` but `busy`, without waiting.
    /// Cancellation: unlocks on every node.
    template <class Token>
    auto async_try_acquire(std::string_view name, const acquire_options& options, Token&& token) {
        return detail::async_call<lease>(self_, detail::acquire_command{name, options, false},
                                         std::forward<Token>(token));
    }

    template <class Token>
    auto async_try_acquire(std::string_view name, Token&& token) {
        return async_try_acquire(name, {}, std::forward<Token>(token));
    }

    /// Acquires all of several locks, or none, as one lease that is lost when any of them is. It
    /// takes them in sorted order, so such calls cannot deadlock with each other.
    ///
    /// Completion, errors and cancellation: as `async_acquire`.
    template <class Token>
    auto async_acquire_all(name_list names, const acquire_options& options, Token&& token) {
        return detail::async_call<lease>(
            self_, detail::acquire_all_command{{{}, options, true}, std::move(names.names)},
            std::forward<Token>(token));
    }

    /// The same, if all are free. Completion, errors and cancellation: as `async_try_acquire`.
    template <class Token>
    auto async_try_acquire_all(name_list names, const acquire_options& options, Token&& token) {
        return detail::async_call<lease>(
            self_, detail::acquire_all_command{{{}, options, false}, std::move(names.names)},
            std::forward<Token>(token));
    }

    /// Acquires a lock as `async_acquire` does, runs the coroutine `body(lease&)`, cancels it if
    /// the lease is lost, and releases after it has ended. The body runs on the handler's executor;
    /// for a future, on the client's.
    ///
    /// Completion: as `co_spawn`: `void(std::exception_ptr)`, or `void(std::exception_ptr, T)` for
    /// a body that returns `awaitable<T>`.
    /// Errors: a `redlock::error` if the lock was not acquired, or was lost before the body ended;
    /// otherwise whatever the body threw.
    /// Cancellation: goes to the acquire, or to the body. Like any coroutine, that heeds only
    /// terminal cancellation unless it says otherwise.
    template <class Body, class Token>
    auto async_with_lock(std::string_view name, const acquire_options& options, Body body,
                         Token&& token) {
        return detail::async_guarded_run(self_, detail::acquire_command{name, options, true},
                                         std::move(body), std::forward<Token>(token));
    }

    template <class Body, class Token>
    auto async_with_lock(std::string_view name, Body body, Token&& token) {
        return async_with_lock(name, {}, std::move(body), std::forward<Token>(token));
    }

    /// Takes over the lock that `lease::async_export` gave this text for. The lock is never free in
    /// between. A fenced lease gets a new, larger fence.
    ///
    /// Completion: `void(error_code, lease)`.
    /// Errors: `lost` if the export has expired or was adopted before; otherwise those of
    /// `async_try_acquire`.
    /// Cancellation: unlocks on every node that the call has reached.
    template <class Token>
    auto async_adopt(std::string_view exported, const acquire_options& options, Token&& token) {
        return detail::async_call<lease>(self_, detail::adopt_command{{exported, options, false}},
                                         std::forward<Token>(token));
    }

    template <class Token>
    auto async_adopt(std::string_view exported, Token&& token) {
        return async_adopt(exported, {}, std::forward<Token>(token));
    }

    /// Asks every node who holds a lock, and changes nothing.
    ///
    /// Completion: `void(error_code, report)`. The report has a `holder` unless the lock is free.
    /// Errors: `no_quorum`, `recovering`, `misconfigured`, `name_conflict`, `overloaded`,
    /// `invalid_option`.
    /// Cancellation: ends the wait.
    template <class Token>
    auto async_inspect(std::string_view name, Token&& token) {
        return detail::async_call<report>(self_, detail::inspect_command{std::string{name}},
                                          std::forward<Token>(token));
    }

    /// Waits until a quorum shows another holder than `known` does, or shows that there is none.
    /// With an empty report, it waits for the first certain answer. It looks five times a second,
    /// so it can miss a brief holder.
    ///
    /// Completion: `void(error_code, report)`.
    /// Errors: `misconfigured`, `name_conflict`, `overloaded`, `invalid_option`.
    /// Cancellation: ends the wait.
    template <class Token>
    auto async_observe(std::string_view name, const report& known, Token&& token) {
        detail::observe_command request{std::string{name}, std::nullopt};
        if (!known.nodes.empty())
            request.known_value = known.holder ? known.holder->value : "";
        return detail::async_call<report>(self_, std::move(request), std::forward<Token>(token));
    }

    /// Finds this library's locks and records whose names match a Redis glob, in short steps that
    /// do not stall a server.
    ///
    /// Completion: `void(error_code, std::vector<std::string>)`: the sorted names that some node
    /// has. `async_inspect` tells which are held.
    /// Errors: `no_quorum`, `recovering`, `misconfigured`, `overloaded`, `invalid_option`.
    /// Cancellation: ends the search.
    template <class Token>
    auto async_list(std::string_view pattern, Token&& token) {
        return detail::async_call<std::vector<std::string>>(
            self_, detail::list_command{std::string{pattern}}, std::forward<Token>(token));
    }

    /// Makes the holder lose a lock at its next renewal. The keys become tombstones that live as
    /// long as they would have, so nobody else starts sooner. A record is deleted. Another
    /// library's lock is broken only with `force`.
    ///
    /// Completion: `void(error_code, report)`. The report shows what was there before.
    /// Errors: `busy` for another library's lock; otherwise those of `async_inspect`.
    /// Cancellation: ends the wait.
    template <class Token>
    auto async_break(std::string_view name, bool force, Token&& token) {
        return detail::async_call<report>(self_, detail::break_command{std::string{name}, force},
                                          std::forward<Token>(token));
    }

    /// Waits until a quorum of nodes votes.
    ///
    /// Completion: `void(error_code)`.
    /// Errors: `misconfigured`, `overloaded`, `invalid_option`. At the timeout, `no_quorum`,
    /// `recovering`, or else `timed_out`.
    /// Cancellation: ends the wait.
    template <class Token>
    auto async_wait_ready(std::optional<interval> timeout, Token&& token) {
        return detail::async_call<>(self_, detail::wait_ready_command{timeout},
                                    std::forward<Token>(token));
    }

    template <class Token>
    auto async_wait_ready(Token&& token) {
        return async_wait_ready(std::nullopt, std::forward<Token>(token));
    }

    /// Cancels pending calls, gives pending releases up to `node_timeout`, and disconnects. Live
    /// leases are lost, and their keys are left to expire, since their work may still be running.
    ///
    /// Completion: `void(error_code)`, once the client has no more work for its executor.
    /// Errors: none but cancellation.
    /// Cancellation: ends the wait, not the closing.
    template <class Token>
    auto async_close(Token&& token) {
        return detail::async_call<>(self_, detail::close_command{}, std::forward<Token>(token));
    }

private:
    detail::caller self_;
};

} // namespace redlock
