#pragma once

#include <redlock/client.hpp>
#include <redlock/lease.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace redlock {

/// A client for code without Asio. It owns a thread, which renews leases while the caller works.
/// Its handlers and callbacks run one at a time, on that thread or on one that waits in a call.
///
/// Each call is the `async_` one of the same name in `client` or `lease`, and throws its error as
/// a `redlock::error`. A stop request cancels it. All are safe from any thread, but throw
/// `std::errc::resource_deadlock_would_occur` inside one of the client's own handlers.
class blocking_client {
public:
    explicit blocking_client(const client_options& options);
    blocking_client(const blocking_client&) = delete;
    blocking_client& operator=(const blocking_client&) = delete;

    /// Closes the client, which takes up to `node_timeout`, and waits for its executor's work.
    ~blocking_client();

    [[nodiscard]] lease acquire(name_view name, const acquire_options& options = {},
                                const std::stop_token& stop = {});
    [[nodiscard]] lease try_acquire(name_view name, const acquire_options& options = {});
    [[nodiscard]] lease acquire_all(name_list names, const acquire_options& options = {},
                                    const std::stop_token& stop = {});
    [[nodiscard]] lease try_acquire_all(name_list names, const acquire_options& options = {});
    [[nodiscard]] lease adopt(std::string_view exported, const acquire_options& options = {});

    /// Acquires one name or several, calls `function(lease&)`, releases, and returns its result.
    /// Throws `errc::lost` if the lease was lost before the function ended. Long work should heed
    /// `lease::stop_token`.
    template <std::invocable<lease&> Function>
    decltype(auto) with_lock(name_list names, const acquire_options& options, Function&& function,
                             const std::stop_token& stop = {}) {
        scoped_lease scope{*this, std::move(names), options, stop};
        if constexpr (std::is_void_v<std::invoke_result_t<Function, lease&>>) {
            std::invoke(std::forward<Function>(function), scope.held);
            detail::throw_if_lost(scope.held);
        } else {
            decltype(auto) result = std::invoke(std::forward<Function>(function), scope.held);
            detail::throw_if_lost(scope.held);
            return result;
        }
    }

    template <std::invocable<lease&> Function>
    decltype(auto) with_lock(name_list names, Function&& function) {
        return with_lock(std::move(names), {}, std::forward<Function>(function));
    }

    void extend(const lease& held, std::optional<interval> ttl = {});
    release_status release(lease& held);
    void release_after(lease& held, interval delay);
    [[nodiscard]] std::string export_lease(lease& held);

    [[nodiscard]] report inspect(name_view name);
    [[nodiscard]] report observe(name_view name, const report& known,
                                 const std::stop_token& stop = {});
    [[nodiscard]] std::vector<std::string> list(name_view pattern = "*");
    [[nodiscard]] std::vector<holder> waiters(name_view name);
    [[nodiscard]] std::vector<past_run> history(name_view name);
    void repair();
    report break_lock(name_view name, break_options options = {});

    template <std::same_as<bool> Bool>
    report break_lock(name_view name, Bool force) {
        return break_lock(name, break_options{.force = force});
    }

    void wait_ready(std::optional<interval> timeout = {}, const std::stop_token& stop = {});
    [[nodiscard]] std::vector<node_health> health() const;
    [[nodiscard]] statistics stats() const;

    void drain(std::optional<interval> timeout);
    void close();

    /// The client inside. A handler that blocks its executor stops all renewals.
    [[nodiscard]] client& async() noexcept;

private:
    /// Its destructor waits for the release.
    struct scoped_lease {
        scoped_lease(blocking_client& owner, name_list names, const acquire_options& options,
                     const std::stop_token& stop);
        scoped_lease(const scoped_lease&) = delete;
        scoped_lease& operator=(const scoped_lease&) = delete;
        ~scoped_lease();

        blocking_client* locks;
        lease held;
    };

    class loop;
    std::unique_ptr<loop> loop_;
};

} // namespace redlock
