#pragma once

#include "core/locks/operation.hpp"
#include "core/nodes/topology.hpp"
#include "core/records/survey.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <bitset>
#include <list>
#include <string>
#include <vector>

namespace redlock::core {

/// Copies records and journals to the nodes that lack them. It reads each node's index, and then
/// surveys the names that some index lacks. So it costs little after another client has done it.
class record_repair final : public operation {
public:
    record_repair(scheduler& owner, call_id id, const topology& servers, duration delay) noexcept
        : operation{owner, id}, servers_{&servers}, starts_at_{now() + delay} {}

    void start() override;
    void cancel(call_id /*call*/) override { finish(aborted()); }
    void on_alarm() override { start(); }
    void on_news() override;

private:
    void on_progress(round& from, std::size_t node) override;
    void read_page(std::size_t node, std::int64_t last);
    void choose_keys();
    void finish(error_code code);

    [[nodiscard]] node_set& nodes() const noexcept { return *servers_->quorums().front(); }

    const topology* servers_;
    time_point starts_at_;

    std::vector<watched_round> pages_; ///< The latest page of each node's index.

    /// The nodes' answers to the latest step, or to the first step that had no quorum.
    answers answers_{0};

    std::bitset<max_nodes> have_answered_;
    boost::unordered_flat_map<std::string, std::bitset<max_nodes>> listed_by_;

    std::vector<std::string> keys_;
    std::list<survey> surveys_;
};

} // namespace redlock::core
