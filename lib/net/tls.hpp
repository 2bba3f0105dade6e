#pragma once

#include "core/base/settings.hpp"

#include <redlock/options.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::net {

class tls_context;

/// Null if no node uses TLS. Throws `redlock::error` for a bad file, or for options that no node
/// would use.
std::shared_ptr<tls_context> make_tls_context(const tls_options& options,
                                              const std::vector<core::node_address>& nodes);

class tls_error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One connection's TLS, from bytes to bytes. It has no socket: Asio's asynchronous TLS runs steps
/// of its own, which the driver's mutex would not cover. Its calls throw `tls_error`.
class tls_session {
public:
    tls_session(const boost::asio::any_io_executor& executor, tls_context& context,
                const std::string& host);
    tls_session(const tls_session&) = delete;
    tls_session& operator=(const tls_session&) = delete;
    ~tls_session();

    /// Takes what the socket gave, and returns what the server said in it. The handshake starts
    /// with a call that has no bytes.
    std::string_view decrypt(std::string_view received);

    [[nodiscard]] bool established() const noexcept;
    void encrypt(std::string_view plain);

    /// Bytes for the socket. The caller takes them out.
    [[nodiscard]] std::string& output() noexcept;

private:
    struct state;
    std::unique_ptr<state> state_;
};

} // namespace redlock::net
