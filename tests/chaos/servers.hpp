#pragma once

#include "support/redis_server.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace redlock::chaos {

inline constexpr std::size_t node_count = 5;

/// One more than there are nodes: the spare is the replica in a failover.
inline constexpr std::size_t server_count = node_count + 1;

/// One Redis server, as a process or as a container.
class server {
public:
    server() = default;
    server(const server&) = delete;
    server& operator=(const server&) = delete;
    virtual ~server() = default;

    /// On 127.0.0.1.
    [[nodiscard]] virtual std::uint16_t port() const = 0;

    /// The command that makes another server a replica of this one.
    [[nodiscard]] virtual support::words replica_command() const = 0;

    virtual void kill() = 0;

    /// Returns once it answers. It loads the last snapshot, unless that was discarded.
    virtual void start() = 0;
    virtual void discard_snapshot() = 0;

    virtual void pause() = 0;
    virtual void resume() = 0;

    /// Forward by `support::clock_step`, until its next start.
    virtual void step_clock() = 0;

    /// From the network.
    virtual void disconnect() = 0;
    virtual void reconnect() = 0;

    /// Throws if there is no answer, or an error.
    std::string command(const support::words& arguments) const;
};

std::unique_ptr<server> local_server();

/// The service `node<number>` of a running compose project.
std::unique_ptr<server> compose_server(const std::string& project, std::size_t number);

} // namespace redlock::chaos
