#pragma once

#include "sim/client.hpp"
#include "sim/clock.hpp"
#include "sim/connection.hpp"
#include "sim/server.hpp"

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace redlock::sim {

/// Servers, clients and the network between them, on one virtual clock.
class world {
public:
    explicit world(std::size_t node_count = 3);
    world(const world&) = delete;
    world& operator=(const world&) = delete;
    ~world() = default;

    [[nodiscard]] time now() const noexcept { return now_; }

    /// Places in `nodes`. Empty for all of them.
    using node_list = std::vector<std::size_t>;

    /// It has not connected yet.
    client& add_client(const client_options& options = {}, node_list listed = {},
                       drifting_clock clock = {});

    /// The same with addresses that may lead to any of the nodes.
    client& add_client_of(std::vector<core::node_address> listed,
                          const client_options& options = {}, drifting_clock clock = {});

    /// Runs until its handshakes are over.
    client& connected_client(const client_options& options = {}, node_list listed = {});

    void after(time delay, std::function<void()> action);

    void run_for(time length);

    /// Returns whether the condition came true within the limit.
    bool run_until(const std::function<bool()>& condition, time limit = std::chrono::minutes{1});

    /// Throws if the call does not complete within a minute.
    call await(call pending);

    /// Resets a client's current connection: to node i for commands, or, counted on from the last
    /// node, for notices.
    void reset(const client& owner, std::size_t link);

    /// Its machine closes its connections, as it does not for one that is paused.
    void kill(client& doomed);

    /// Keys besides the library's own, over all nodes.
    [[nodiscard]] std::size_t locks();
    [[nodiscard]] std::size_t lock_commands() const;

    std::deque<server> nodes;

    /// What the addresses of new clients say of each node's replicas.
    std::optional<std::size_t> declared_replicas;

    /// Extra delay for each thing sent.
    std::function<time()> jitter = [] { return time{}; };

private:
    bool run_next(time until);
    void update_connections(client& owner);

    time now_{};
    std::deque<client> clients_;
    std::vector<std::unique_ptr<connection>> connections_;
    std::multimap<time, std::function<void()>> actions_;
};

} // namespace redlock::sim
