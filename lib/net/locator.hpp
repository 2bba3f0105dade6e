#pragma once

#include "net/strand.hpp"

#include <boost/asio/ip/tcp.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace redlock::net {

/// Finds one node's endpoints.
///
/// Each look-up has a thread of its own. Asio's resolver runs them in turn and joins its thread
/// on shutdown, so one slow name would hold up the other nodes and the program's exit.
class locator : public std::enable_shared_from_this<locator> {
public:
    struct result {
        boost::system::error_code error;
        std::vector<asio::ip::tcp::endpoint> endpoints;
    };

    locator(const strand& executor, std::string host, std::uint16_t port)
        : host_{std::move(host)}, port_{port}, executor_{executor} {}

    /// Calls `handler` on the strand, unless another call replaces it first. The handler returns
    /// whether it still wanted the result.
    void locate(std::function<bool(const result&)> handler);

    /// Lets go of the executor. A running look-up ends unheard.
    void stop();

private:
    void look_up();
    void deliver();

    const std::string host_;
    const std::uint16_t port_;

    std::mutex executor_mutex_;
    std::optional<strand> executor_;

    std::function<bool(const result&)> handler_;
    bool looking_ = false;
    std::size_t deliveries_ = 0;

    /// Kept for the next call, or a name that takes longer than the timeout would never connect.
    std::optional<result> unused_;
};

} // namespace redlock::net
