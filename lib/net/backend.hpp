#pragma once

#include "core/locks/commands.hpp"
#include "core/nodes/node_status.hpp"
#include "net/inbox.hpp"
#include "net/meter.hpp"
#include "net/system.hpp"
#include "net/test_double.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace redlock::detail {

/// All that other threads may touch of a running client.
struct backend {
    [[nodiscard]] core::instant now() const noexcept {
        return test_double ? test_double->now() : net::now();
    }

    [[nodiscard]] core::time_point steady_now() const noexcept {
        return test_double ? test_double->now().steady : net::steady_now();
    }

    std::shared_ptr<detail::test_double> test_double; ///< Null in production.
    std::shared_ptr<spdlog::logger> logger;
    interval max_ttl{};
    net::inbox inbox;
    net::meter meter;
    std::atomic<core::call_id> last_call = core::no_call;
    std::atomic<std::size_t> jobs = 0; ///< How many are following their schedules.

    std::mutex statuses_mutex;
    std::vector<core::node_status> statuses;
};

} // namespace redlock::detail
