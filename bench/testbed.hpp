#pragma once

#include "delay_proxy.hpp"
#include "support/certificates.hpp"
#include "support/deployment.hpp"
#include "support/redis_server.hpp"

#include <redlock/options.hpp>

#include <cstddef>
#include <cstdint>

#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace redlock::bench {

enum class transport : std::uint8_t { tcp, tls, unix_socket };

/// Throwaway servers, which listen in every way.
struct local_servers {
    explicit local_servers(std::size_t count) {
        while (all.size() != count)
            all.emplace_back(files);
    }

    support::certificates files;
    std::deque<support::secured_server> all;
};

[[nodiscard]] interval cpu_of(const support::redis_server& server);

/// What lies between the clients and local nodes.
struct network {
    interval round_trip{};
    std::optional<interval> last_nodes_round_trip{};
    bool freezes_last_node = false;
    bench::transport transport = transport::tcp;

    /// Instead of the usual nodes, a cluster of three shards with a replica each.
    bool is_cluster = false;
};

/// The nodes as the subjects of one scenario see them.
class testbed {
public:
    /// The user's nodes.
    explicit testbed(client_options given) : options{std::move(given)} {}

    /// Behind a delaying proxy if need be.
    testbed(const local_servers& servers, const network& between);

    /// On servers of its own, which can fail over.
    testbed(support::deployment::kind kind, bool restart_guard);

    [[nodiscard]] bool is_cluster() const noexcept {
        return own_ && own_->what() == support::deployment::kind::cluster;
    }

    void fail_over(std::size_t hash_slot) const {
        if (own_)
            own_->fail_over(hash_slot);
    }

    /// How many commands each shard of a cluster has run.
    [[nodiscard]] std::vector<double> work_of_shards() const;

    /// What the local servers have used so far, together.
    [[nodiscard]] interval cpu_of_nodes() const;

    /// A subject calls the first once it has connected, and the second before it disconnects.
    void begin_round() const;
    void end_round() const;

    client_options options;

    /// Of plain TCP on loopback, which is all that the floor and redsync are given.
    std::vector<std::uint16_t> ports;

private:
    std::vector<const support::redis_server*> servers_;
    const support::redis_server* frozen_ = nullptr;
    std::optional<delay_proxy> proxy_;
    std::optional<support::deployment> own_;
};

} // namespace redlock::bench
