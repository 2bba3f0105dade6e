#pragma once

#include "core/base/round.hpp"
#include "core/locks/operation.hpp"
#include "core/nodes/topology.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <string>
#include <vector>

namespace redlock::core {

/// Scans every node for locks, each at its own pace. A lock is on a quorum, so any quorum of
/// finished scans has found it. The partitions of a cluster are scanned one after another.
class listing final : public operation {
public:
    listing(scheduler& owner, call_id id, const topology& servers, std::string pattern);

    void start() override;
    void cancel(call_id call) override;
    void on_news() override { start(); }

private:
    void on_progress(round& from, std::size_t node) override;
    void ask_node(std::size_t node, wire::request next);
    void finish(error_code code, std::string detail = {});

    const topology* servers_;
    std::size_t scanned_quorums_ = 0;
    node_set* nodes_;
    std::string pattern_;
    std::vector<watched_round> steps_;
    answers finished_{0};
    boost::unordered_flat_set<std::string> names_;
};

} // namespace redlock::core
