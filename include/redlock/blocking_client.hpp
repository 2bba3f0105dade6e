#pragma once

#include <redlock/client.hpp>
#include <redlock/lease.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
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

    [[nodiscard]] lease acquire(std::string_view name, const acquire_options& options = {},
                                const std::stop_token& stop = {});
    [[nodiscard]] lease try_acquire(std::string_view name, const acquire_options& options = {});
    [[nodiscard]] lease acquire_all(name_list names, const acquire_options& options = {},
                                    const std::stop_token& stop = {});
    [[nodiscard]] lease try_acquire_all(name_list names, const acquire_options& options = {});
    [[nodiscard]] lease adopt(std::string_view exported, const acquire_options& options = {});

    void extend(const lease& held, std::optional<interval> ttl = {});
    release_status release(lease& held);
    void release_after(lease& held, interval delay);
    [[nodiscard]] std::string export_lease(lease& held);

    [[nodiscard]] report inspect(std::string_view name);
    [[nodiscard]] report observe(std::string_view name, const report& known,
                                 const std::stop_token& stop = {});
    [[nodiscard]] std::vector<std::string> list(std::string_view pattern = "*");
    report break_lock(std::string_view name, bool force = false);

    void wait_ready(std::optional<interval> timeout = {}, const std::stop_token& stop = {});
    [[nodiscard]] std::vector<node_health> health() const;
    [[nodiscard]] statistics stats() const;

    /// The client inside. A handler that blocks its executor stops all renewals.
    [[nodiscard]] client& async() noexcept;

private:
    class loop;
    std::unique_ptr<loop> loop_;
};

} // namespace redlock
