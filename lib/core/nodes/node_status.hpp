#pragma once

#include "core/base/environment.hpp"
#include "core/nodes/handshake.hpp"
#include "core/nodes/link.hpp"
#include "wire/probe.hpp"

#include <redlock/report.hpp>

#include <bitset>
#include <span>
#include <string>
#include <vector>

namespace redlock::core {

/// A node's state as last announced.
struct node_status {
    std::string address{};
    node_state state = node_state::connecting;
    std::string detail{};
    time_point votes_from = never;
    connection_id connection = no_connection;
    server_facts server{};
    time_point subscribed_since = never;
    std::vector<wire::client_terms> terms{};
    failover_health failover{};

    /// In a cluster, the partitions of which this node is the master.
    std::bitset<wire::partitions> partitions{};
};

/// Adds a partition of a cluster to its master's entry, which shows the worst of its partitions.
void add_to_shard(const node_status& partition, std::vector<node_status>& shards);

/// Logs each change of state, and of master.
void log_changes(std::span<const node_status> before, std::span<const node_status> after,
                 environment& env);

} // namespace redlock::core
