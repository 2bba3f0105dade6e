#include "cli/survival.hpp"

#include <redlock/options.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::cli {
namespace {

std::string of_one_master(const failover_health& failover) {
    const std::size_t spare =
        failover.witness_count - std::min(failover.witness_count, failover.witnesses_needed);
    if (failover.kind == witness_kind::replicas && spare == 0)
        return "Locks stop while the master or its one replica is missing";
    if (failover.kind == witness_kind::replicas)
        return fmt::format("It survives the loss of any {} of its {} servers", spare,
                           failover.witness_count + 1);
    return fmt::format(
        "It survives the loss of a master that has a replica, and of {} of its {} {}", spare,
        failover.witness_count, to_string(failover.kind));
}

} // namespace

bool is_cluster(std::span<const node_health> nodes) {
    return nodes.front().failover.kind == witness_kind::cluster_nodes;
}

std::string what_it_survives(std::span<const node_health> nodes) {
    const failover_health& slowest =
        std::ranges::max_element(nodes, {}, [](const node_health& each) {
            return each.failover.pause;
        })->failover;
    const double pause = interval{slowest.pause}.count();
    if (nodes.size() > 1 && !is_cluster(nodes)) {
        const auto votes = [](const node_health& each) { return each.state == node_state::voting; };
        return fmt::format(
            "{} survives the loss of {} of its {} nodes.{}",
            std::ranges::all_of(nodes, votes) ? "It" : "Once all vote, it", (nodes.size() - 1) / 2,
            nodes.size(),
            pause == 0 ? "" : fmt::format(" One that fails over is out for {:.1f} s more.", pause));
    }
    if (slowest.kind == witness_kind::none)
        return "Locks stop while its one node is down, and for max_ttl after that.";
    if (slowest.witness_count == 0)
        return "What it survives is not known until a witness answers.";
    return fmt::format("{}. A failover {} for {:.1f} s more.", of_one_master(slowest),
                       is_cluster(nodes)
                           ? "or a migration ends the leases on that shard, and pauses its locks"
                           : "ends all leases, and pauses locks",
                       pause);
}

} // namespace redlock::cli
