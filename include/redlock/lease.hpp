#pragma once

#include <redlock/detail/call.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

namespace redlock {

class lease;

namespace detail {

void start_extend(const caller& from, waiter awaiting, std::optional<interval> ttl);
void start_wait_lost(const caller& from, waiter awaiting);
void start_release(const caller& from, waiter awaiting);
void start_release_after(const caller& from, waiter awaiting, interval delay);
void start_export(const caller& from, waiter awaiting);

/// Like `lease::stop_token`, but a release does not stop it.
std::stop_token loss_token(const lease& held);

template <>
lease take<lease>(core::outcome& result, caller& from);
template <>
release_status take<release_status>(core::outcome& result, caller& from);
template <>
std::string take<std::string>(core::outcome& result, caller& from);

} // namespace detail

/// The right to a lock for a limited, renewable time; or, if empty, the reason for not having it.
///
/// All members but assignment and destruction are safe from any thread. A lease may outlive its
/// client and the client's execution context. In a forked child it is invalid, and releases
/// nothing.
class [[nodiscard]] lease {
public:
    lease() noexcept = default;
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    lease(lease&& other) noexcept = default;

    /// Releases the lock that this lease had, as the destructor does.
    lease& operator=(lease&& other) noexcept;

    /// Calls `release`.
    ~lease();

    /// Makes the lease invalid at once, and starts a release without waiting for it.
    void release() noexcept;

    /// Whether the lock is held at this instant. It reads the clock, so it is right after any
    /// pause, and once false it stays false.
    [[nodiscard]] bool valid() const noexcept;
    explicit operator bool() const noexcept { return valid(); }

    /// The validity left if no further renewal succeeds.
    [[nodiscard]] std::chrono::nanoseconds remaining() const noexcept;

    /// The fencing token, which is larger than that of every earlier holder of the name. Zero
    /// unless `acquire_options::fence` was set.
    [[nodiscard]] std::uint64_t fence() const noexcept;

    /// For a lease on several names, each has its own fence, and `fence()` gives that of the first
    /// in sorted order. Zero for a name that the lease does not have.
    [[nodiscard]] std::uint64_t fence(std::string_view of_name) const noexcept;

    /// For a semaphore, the slot's name. For several names, the first in sorted order.
    [[nodiscard]] std::string_view name() const noexcept;

    /// How the lock was won, why it was not, or why it was lost.
    [[nodiscard]] redlock::report report() const;

    /// Is stopped when the lease ends in any way, and at once if it is not held. Callbacks must not
    /// block. After a loss they run on the client's executor. In a release they run on the caller's
    /// thread, before the lock is free.
    [[nodiscard]] std::stop_token stop_token() const;

    /// Renews the lease now, so that its keys live for at least `ttl` more.
    ///
    /// Completion: `void(error_code)`.
    /// Errors: `lost`; or `no_quorum`, `recovering`, `misconfigured`, `overloaded` or
    /// `invalid_option`, which leave the lease as it was.
    /// Cancellation: ends the wait, not the renewal. Not `total`.
    template <class Token = default_token_t>
    auto async_extend(std::optional<interval> ttl, Token&& token = Token{default_token}) const {
        return detail::async_call<detail::start_extend>(self_, std::forward<Token>(token), ttl);
    }

    /// As above, by the lease's own `ttl`.
    template <detail::token Token = default_token_t>
    auto async_extend(Token&& token = Token{default_token}) const {
        return async_extend(std::nullopt, std::forward<Token>(token));
    }

    /// Waits until the lease is lost, which is no later than the end of its validity.
    ///
    /// Completion: `void(error_code)`, without an error on loss, and at once if it is not held.
    /// Errors: `operation_aborted` if the lease is released during the wait; `overloaded`.
    /// Cancellation: ends the wait.
    template <class Token = default_token_t>
    auto async_wait_lost(Token&& token = Token{default_token}) const {
        return detail::async_call<detail::start_wait_lost>(self_, std::forward<Token>(token));
    }

    /// Makes the lease invalid at once, and deletes its keys unless its owner has other entries.
    ///
    /// Completion: `void(error_code, release_status)`.
    /// Errors: none but cancellation.
    /// Cancellation: ends the wait, not the release. Not `total`.
    template <class Token = default_token_t>
    auto async_release(Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_release, release_status>(
            self_, std::forward<Token>(token));
    }

    /// Makes the lease invalid at once, and has a quorum keep its name taken for `delay`, which may
    /// be longer than `max_ttl`. The keys become a record, which nodes that forget can lose.
    ///
    /// Completion: `void(error_code)`.
    /// Errors: `lost`, `no_quorum`, `recovering`, `misconfigured`; `invalid_option`, also if its
    /// owner has other entries, or it is shared or on several names. Any error releases the lease.
    /// Cancellation: releases. Not `total`.
    template <class Token = default_token_t>
    auto async_release_after(interval delay, Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_release_after>(self_, std::forward<Token>(token),
                                                               delay);
    }

    /// Makes the lease invalid at once, and gives a text with which any client of the same nodes
    /// and prefix can adopt the lock, once, within the lease's `ttl`. The text is one word of
    /// ASCII.
    ///
    /// Completion: `void(error_code, std::string)`.
    /// Errors and cancellation: as `async_release_after`.
    template <class Token = default_token_t>
    auto async_export(Token&& token = Token{default_token}) {
        return detail::async_call<detail::start_export, std::string>(self_,
                                                                     std::forward<Token>(token));
    }

private:
    friend std::stop_token detail::loss_token(const lease& held);
    friend lease detail::take<lease>(core::outcome& result, detail::caller& from);

    detail::caller self_;
    std::shared_ptr<const redlock::report> refusal_;
};

} // namespace redlock
