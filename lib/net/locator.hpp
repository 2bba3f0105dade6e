#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace redlock::net {

namespace asio = boost::asio;

using endpoints = std::vector<asio::generic::stream_protocol::endpoint>;

/// Finds one node's endpoints. Safe from any thread.
///
/// Each look-up has a thread of its own. Asio's resolver runs them in turn and joins its thread
/// on shutdown, so one slow name would hold up the other nodes and the program's exit.
class locator : public std::enable_shared_from_this<locator> {
public:
    using handler = std::function<void(boost::system::error_code, endpoints)>;

    /// With port zero, the host is the path of a Unix socket.
    locator(std::string host, std::uint16_t port) : host_{std::move(host)}, port_{port} {}

    /// Posts `done` to `executor`, unless `cancel` comes first.
    void locate(const asio::any_io_executor& executor, handler done);

    /// Lets go of the executor and the handler. The look-up goes on, for the next call: a name
    /// that takes longer than the node timeout would otherwise never connect.
    void cancel();

private:
    void look_up();
    void deliver();

    const std::string host_;
    const std::uint16_t port_;

    std::mutex mutex_;
    asio::any_io_executor executor_;
    handler done_;
    bool looking_ = false;
    std::size_t deliveries_ = 0;
    boost::system::error_code error_;
    endpoints found_;
};

} // namespace redlock::net
