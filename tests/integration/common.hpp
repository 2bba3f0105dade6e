#pragma once

#include "support/captured_log.hpp"
#include "support/fault_proxy.hpp"
#include "support/printing.hpp"
#include "support/redis_server.hpp"
#include "support/wait_until.hpp"

#include <redlock.hpp>

#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <deque>
#include <future>
#include <string>

namespace redlock::integration {

namespace asio = boost::asio;
using namespace std::literals;
using support::wait_until;
using support::words;
using flow = support::fault_proxy::flow;

/// Real servers, and a thread for clients to run on.
///
/// Exact timing is the business of the unit tests. Here, timeouts are far above what a loaded
/// machine needs, and a test shows that a call did not wait by letting the wait be endless.
struct live_nodes : support::captured_log {
    explicit live_nodes(std::size_t count = 3, const words& arguments = {},
                        support::redis_server::clock kind = {})
        : nodes{count, arguments, kind} {}

    /// Without the restart guard, which would keep new servers from voting for ten seconds.
    [[nodiscard]] client_options options(words addresses = {}) const {
        return {.nodes = addresses.empty() ? nodes.addresses() : std::move(addresses),
                .node_timeout = 10min,
                .restart_guard = false,
                .logger = logger};
    }

    /// A lease that was not waited for neither expires nor is renewed while a test runs.
    [[nodiscard]] client_options lasting_options(words addresses = {}) const {
        client_options lasting = options(std::move(addresses));
        lasting.ttl = lasting.max_ttl = 1h;
        return lasting;
    }

    [[nodiscard]] client_options guarded_options(words addresses = {}) const {
        client_options guarded = options(std::move(addresses));
        guarded.restart_guard = true;
        guarded.max_ttl = 2s;
        return guarded;
    }

    /// Returns once every node votes.
    client connect(const client_options& given);
    client connect() { return connect(options()); }

    /// Puts a new proxy before each node, and returns their addresses.
    words through_proxies();

    /// Keys besides the library's own, over all nodes.
    [[nodiscard]] std::size_t locks() const;

    /// On how many nodes the key has this lease's value.
    [[nodiscard]] std::ptrdiff_t copies_of(const lease& held) const;

    void on_all(const words& command) const;

    support::redis_servers nodes;
    std::deque<support::fault_proxy> proxies;
    asio::thread_pool thread{1};
};

// These give a failure as an empty lease with its report.
std::future<lease> start_acquire(client& locks, std::string_view name,
                                 const acquire_options& options = {});
lease acquire(client& locks, std::string_view name, const acquire_options& options = {});
lease try_acquire(client& locks, std::string_view name, const acquire_options& options = {});

release_status release(lease& held);

[[nodiscard]] bool becomes(const client& locks, std::size_t node, node_state wanted);

} // namespace redlock::integration
