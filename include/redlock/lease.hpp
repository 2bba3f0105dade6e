#pragma once

#include <redlock/detail/call.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace redlock {

class lease;

namespace detail {
template <>
lease take<lease>(outcome& result, caller& from);
template <>
release_status take<release_status>(outcome& result, caller& from);
template <>
std::string take<std::string>(outcome& result, caller& from);
} // namespace detail

/// The right to a lock for a limited, renewable time; or, if empty, the reason for not having it.
///
/// All members but assignment and destruction are safe from any thread. A lease may outlive its
/// client and the client's execution context.
class lease {
public:
    lease() noexcept = default;
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    lease(lease&& other) noexcept = default;

    /// Releases the lock that this lease had, as the destructor does.
    lease& operator=(lease&& other) noexcept;

    /// Starts a release, and does not wait for it.
    ~lease();

    /// Whether the lock is held at this instant. It reads the clock, so it is right after any
    /// pause, and once false it stays false.
    [[nodiscard]] bool valid() const noexcept;
    explicit operator bool() const noexcept { return valid(); }

    /// The validity left if no further renewal succeeds.
    [[nodiscard]] std::chrono::nanoseconds remaining() const noexcept;

    /// The fencing token, which is larger than that of every earlier holder of the name. Zero
    /// unless `acquire_options::fence` was set.
    [[nodiscard]] std::uint64_t fence() const noexcept;

    /// For a lease on several names, each has its own fence, and the one above is the first's.
    /// Zero for a name that the lease does not have.
    [[nodiscard]] std::uint64_t fence(std::string_view of_name) const noexcept;

    /// For a semaphore, the slot's name. For several names, the first in sorted order.
    [[nodiscard]] std::string_view name() const noexcept;

    /// How the lock was won, why it was not, or why it was lost.
    [[nodiscard]] redlock::report report() const;

    /// Renews the lease now, so that its keys live for at least `ttl` more.
    ///
    /// Completion: `void(error_code)`.
    /// Errors: `lost`; or `no_quorum`, `recovering`, `misconfigured`, `overloaded` or
    /// `invalid_option`, which leave the lease as it was.
    /// Cancellation: ends the wait, not the renewal.
    template <class Token>
    auto async_extend(std::optional<interval> ttl, Token&& token) const {
        return detail::async_call<>(self_, detail::extend_command{detail::lease_of(self_), ttl},
                                    std::forward<Token>(token));
    }

    /// As above, by the lease's own `ttl`.
    template <class Token>
    auto async_extend(Token&& token) const {
        return async_extend(std::nullopt, std::forward<Token>(token));
    }

    /// Waits until the lease is lost, which is no later than the end of its validity.
    ///
    /// Completion: `void(error_code)`, without an error on loss, and at once if it is not held.
    /// Errors: `operation_aborted` if the lease is released during the wait; `overloaded`.
    /// Cancellation: ends the wait.
    template <class Token>
    auto async_wait_lost(Token&& token) const {
        return detail::async_call<>(self_, detail::wait_lost_command{detail::lease_of(self_)},
                                    std::forward<Token>(token));
    }

    /// Makes the lease invalid at once, and deletes its keys unless its owner has other entries.
    ///
    /// Completion: `void(error_code, release_status)`.
    /// Errors: none but cancellation.
    /// Cancellation: ends the wait, not the release.
    template <class Token>
    auto async_release(Token&& token) {
        return detail::async_call<release_status>(
            self_, detail::release_command{detail::lease_of(self_)}, std::forward<Token>(token));
    }

    /// Makes the lease invalid at once, and has a quorum keep its name taken for `delay`, which may
    /// be longer than `max_ttl`. The keys become a record, which nodes that forget can lose.
    ///
    /// Completion: `void(error_code)`.
    /// Errors: `lost`, `no_quorum`, `recovering`, `misconfigured`; `invalid_option`, also if its
    /// owner has other entries, or it is shared or on several names. Any error releases the lease.
    /// Cancellation: releases.
    template <class Token>
    auto async_release_after(interval delay, Token&& token) {
        return detail::async_call<>(
            self_, detail::bequeath_command{detail::lease_of(self_), key_kind::record, delay},
            std::forward<Token>(token));
    }

    /// Makes the lease invalid at once, and gives a text with which any client of the same nodes
    /// and prefix can adopt the lock, once, within the lease's `ttl`. The text is one word of
    /// ASCII.
    ///
    /// Completion: `void(error_code, std::string)`.
    /// Errors and cancellation: as `async_release_after`.
    template <class Token>
    auto async_export(Token&& token) {
        return detail::async_call<std::string>(
            self_, detail::bequeath_command{detail::lease_of(self_), key_kind::exported, {}},
            std::forward<Token>(token));
    }

private:
    friend lease detail::take<lease>(detail::outcome& result, detail::caller& from);

    detail::caller self_;
    std::shared_ptr<const redlock::report> refusal_;
};

} // namespace redlock
