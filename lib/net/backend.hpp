#pragma once

#include "core/locks/commands.hpp"
#include "core/nodes/node_status.hpp"
#include "net/inbox.hpp"
#include "net/meter.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace redlock::detail {

/// All that other threads may touch of a running client.
struct backend {
    std::shared_ptr<spdlog::logger> logger;
    interval max_ttl{};
    net::inbox inbox;
    net::meter meter;
    std::atomic<core::call_id> last_call = core::no_call;

    std::mutex statuses_mutex;
    std::vector<core::node_status> statuses;
};

} // namespace redlock::detail
