#pragma once

#include "common/fork.hpp"
#include "core/nodes/handshake.hpp"
#include "net/locator.hpp"
#include "net/tls.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::net {

/// Its mutex is held in every call to or from its connections. A strand would do the same job,
/// but costs a twentieth of an acquire's time on loopback.
class connection_owner {
public:
    /// `local_ip` is empty for a Unix socket.
    virtual void on_connected(std::size_t link, std::string_view local_ip) = 0;
    virtual void on_received(std::size_t link, std::string_view bytes) = 0;
    virtual void on_disconnected(std::size_t link, core::fault cause) = 0;

    /// Whether any node has replied without TLS.
    [[nodiscard]] virtual bool has_heard_plain_text() const noexcept = 0;

    /// Calls `step` under the mutex. In a forked child, it calls `on_inherited` instead.
    void guarded(const auto& step) {
        if (home_.is_inherited())
            return on_inherited();
        const std::scoped_lock guard{mutex_};
        step();
    }

protected:
    ~connection_owner() = default;

    virtual void on_inherited() = 0;

    [[nodiscard]] std::mutex& mutex() noexcept { return mutex_; }

private:
    home_process home_;
    std::mutex mutex_;
};

/// How to reach a node.
struct destination {
    core::node_address address;
    std::shared_ptr<locator> where;
    std::shared_ptr<tls_context> tls; ///< Null for plain text.
};

/// One connection to a node, from look-up to close. It is never reused, so nothing that
/// happened on an old connection can reach a new one.
class connection : public std::enable_shared_from_this<connection> {
public:
    connection(const asio::any_io_executor& executor, std::shared_ptr<connection_owner> owner,
               std::size_t link, destination to)
        : socket_{executor}, owner_{std::move(owner)}, link_{link}, to_{std::move(to)} {}

    void open();

    /// Takes the bytes out of `bytes`.
    void send(std::string& bytes);

    /// The owner hears nothing after either of these. `abandon` also discards what the kernel has
    /// not sent yet, so that no stale acquire reaches the node later.
    void close();
    void abandon();

    /// Ends its waits, and does nothing to the socket.
    void cancel();

private:
    using error_code = boost::system::error_code;

    /// A completion handler that calls `member` under the mutex, if the connection is still open.
    template <auto Member>
    auto guarded();

    void on_located(error_code error, endpoints found);
    void connect_next();
    void on_connect(error_code error);
    void read();
    void on_read(error_code error, std::size_t size);
    void decrypt(std::string_view received);
    void queue(std::string& bytes);
    void write(error_code error = {});
    void fail(error_code error);
    void fail(core::fault cause);
    [[nodiscard]] std::string local_ip() const;

    asio::generic::stream_protocol::socket socket_;
    std::optional<private_descriptor> private_;
    const std::shared_ptr<connection_owner> owner_;
    std::size_t link_;
    destination to_;
    std::optional<tls_session> tls_;
    bool has_replied_ = false;
    endpoints untried_;
    std::string unsent_;
    bool open_ = true;
    bool awaiting_room_ = false;
    std::array<char, std::size_t{16} * 1024> received_{};
};

} // namespace redlock::net
