#pragma once

#include "support/redis_server.hpp"

#include <filesystem>
#include <string>

namespace redlock::support {

/// A folder that is removed with this object.
class scratch_folder {
public:
    scratch_folder();
    scratch_folder(const scratch_folder&) = delete;
    scratch_folder& operator=(const scratch_folder&) = delete;
    ~scratch_folder();

    [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }

private:
    std::filesystem::path path_;
};

/// An authority, and one certificate of it for the name localhost, for servers and clients alike.
struct certificates {
    certificates();

    scratch_folder folder;
    std::string authority = folder / "ca.pem";
    std::string certificate = folder / "localhost.pem";
    std::string key = folder / "localhost.key";
};

/// A server that also listens with TLS, and on a Unix socket.
class secured_server {
public:
    explicit secured_server(const certificates& files, const words& arguments = {});

    [[nodiscard]] std::string tls_address(const std::string& host = "localhost") const;
    [[nodiscard]] std::string unix_address() const { return "unix://" + socket_; }
    [[nodiscard]] const redis_server& server() const noexcept { return server_; }

private:
    loopback_socket reservation_;
    std::uint16_t tls_port_ = reservation_.reserve_port();
    std::string socket_;
    redis_server server_;
};

} // namespace redlock::support
