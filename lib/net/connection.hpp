#pragma once

#include "common/fork.hpp"
#include "core/nodes/handshake.hpp"
#include "net/locator.hpp"
#include "net/tls.hpp"
#include "net/transport.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::net {

/// How to reach a node.
struct destination {
    core::node_address address;
    std::shared_ptr<locator> where;
    std::shared_ptr<tls_context> tls; ///< Null for plain text.
};

/// A socket to a node, from look-up to close. It is never reused, so nothing that
/// happened on an old connection can reach a new one.
class connection final : public transport, public std::enable_shared_from_this<connection> {
public:
    connection(const asio::any_io_executor& executor, std::shared_ptr<connection_owner> owner,
               std::size_t link, destination to)
        : socket_{executor}, owner_{std::move(owner)}, link_{link}, to_{std::move(to)} {}

    void open() override;
    void send(std::string& bytes) override;
    void close() override;
    void abandon() override;
    void cancel() override;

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
