#pragma once

#include "net/locator.hpp"
#include "net/strand.hpp"

#include <boost/asio/ip/tcp.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace redlock::net {

class connection_listener {
public:
    virtual void on_connected(std::size_t node, std::string_view local_ip) = 0;
    virtual void on_received(std::size_t node, std::string_view bytes) = 0;
    virtual void on_disconnected(std::size_t node, std::string_view why) = 0;

protected:
    ~connection_listener() = default;
};

/// One TCP connection to a node, from look-up to close. It is never reused, so nothing that
/// happened on an old connection can reach a new one.
class connection : public std::enable_shared_from_this<connection> {
public:
    connection(const strand& executor, std::shared_ptr<connection_listener> listener,
               std::size_t node)
        : socket_{executor}, listener_{std::move(listener)}, node_{node} {}

    void open(locator& where);

    /// Takes the bytes out of `bytes`.
    void send(std::string& bytes);

    /// The listener hears nothing after either of these. `abandon` also discards what the kernel
    /// has not sent yet, so that no stale acquire reaches the node later.
    void close();
    void abandon();

private:
    void connect(const std::vector<asio::ip::tcp::endpoint>& endpoints);
    void on_connect(boost::system::error_code error);
    void read();
    void write();

    /// Whether the connection is still in use. If `error` ends it, tells the listener.
    bool survives(boost::system::error_code error);

    asio::basic_stream_socket<asio::ip::tcp, strand> socket_;
    std::shared_ptr<connection_listener> listener_;
    std::size_t node_;
    std::string unsent_;
    bool awaiting_room_ = false;
    std::array<char, std::size_t{16} * 1024> received_{};
};

} // namespace redlock::net
