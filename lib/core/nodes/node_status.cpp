#include "core/nodes/node_status.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace redlock::core {
namespace {

void log_state(const node_status& status, node_state before, environment& env) {
    using enum log_line::severity;
    std::string text = fmt::format("node {} is {}", status.address, to_string(status.state));
    if (status.state == node_state::recovering)
        text += fmt::format(" for {:.1f} s", interval{status.votes_from - env.now.steady}.count());
    if (!status.detail.empty())
        text += ": " + status.detail;

    log_line::severity level = warning;
    if (status.state == node_state::connecting)
        level = debug;
    else if (status.state == node_state::voting)
        level = before == node_state::connecting ? debug : info;
    env.log.push_back({level, std::move(text)});
}

} // namespace

void add_to_shard(const node_status& partition, std::vector<node_status>& shards) {
    const auto badness = [](const node_status& each) {
        return std::tuple{each.state != node_state::voting, each.state, each.votes_from};
    };
    const auto shard = std::ranges::find(shards, partition.address, &node_status::address);
    if (shard == shards.end()) {
        shards.push_back(partition);
        return;
    }
    const auto all = shard->partitions | partition.partitions;
    if (badness(partition) > badness(*shard))
        *shard = partition;
    shard->partitions = all;
}

void log_changes(std::span<const node_status> before, std::span<const node_status> after,
                 environment& env) {
    const node_status unknown;
    for (const node_status& status : after) {
        const auto found = std::ranges::find(before, status.address, &node_status::address);
        const node_status& old = found != before.end() ? *found : unknown;
        if (!old.failover.master.empty() && !status.failover.master.empty() &&
            old.failover.master != status.failover.master) {
            env.log.push_back(
                {log_line::severity::warning, fmt::format("node {} has a new master, {}",
                                                          status.address, status.failover.master)});
        }
        if (status.state != old.state)
            log_state(status, old.state, env);
    }
}

} // namespace redlock::core
