#pragma once

#include "support/process.hpp"

#include <cstdint>

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

namespace redlock::support {

using cli::descriptor;

/// A blocking TCP socket that only ever speaks to 127.0.0.1.
class loopback_socket : public descriptor {
public:
    loopback_socket() : descriptor{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
        const int on = 1;
        checked(::setsockopt(get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
        checked(::setsockopt(get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    }

    /// Takes a free port. Until this socket listens, a server may bind the port too, but the
    /// kernel gives it to nobody else.
    [[nodiscard]] std::uint16_t reserve_port() const {
        ::sockaddr_in address = loopback(0);
        ::socklen_t size = sizeof address;
        checked(::bind(get(), generic(address), size), "bind");
        checked(::getsockname(get(), generic(address), &size), "getsockname");
        return ntohs(address.sin_port);
    }

    void connect(std::uint16_t port) const {
        ::sockaddr_in address = loopback(port);
        checked(::connect(get(), generic(address), sizeof address), "connect");
    }

private:
    static ::sockaddr_in loopback(std::uint16_t port) {
        return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    }

    static ::sockaddr* generic(::sockaddr_in& address) {
        return reinterpret_cast<::sockaddr*>(&address); // NOLINT(*-reinterpret-cast)
    }
};

} // namespace redlock::support
