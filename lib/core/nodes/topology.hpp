#pragma once

#include "core/base/environment.hpp"
#include "core/base/silence_timer.hpp"
#include "core/nodes/directory.hpp"
#include "core/nodes/node_set.hpp"
#include "wire/keys.hpp"

#include <cstddef>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::core {

/// All that a client is connected to, and which quorum decides each key.
///
/// It starts with one quorum, of the listed nodes. If those turn out to be of a Redis Cluster, it
/// changes for good to a quorum of one for each partition, whose node is that partition's master.
class topology {
public:
    explicit topology(environment& env);
    topology(const topology&) = delete;
    topology& operator=(const topology&) = delete;
    ~topology() = default;

    /// Whether calls must wait, since the nodes may yet turn out to be a cluster.
    [[nodiscard]] bool is_undecided() const noexcept { return undecided_; }

    [[nodiscard]] node_set& nodes_for(std::string_view key) const noexcept {
        return *quorums_[quorums_.size() == 1 ? 0 : wire::partition_of(key)];
    }

    [[nodiscard]] std::span<node_set* const> quorums() const noexcept { return quorums_; }

    [[nodiscard]] const conversations& links() const noexcept { return links_; }

    /// The notices that have come. The caller takes them out.
    [[nodiscard]] notices& heard() noexcept { return heard_; }

    /// Must follow each change of the time.
    void on_time() {
        for (node_set* each : quorums_)
            each->on_time();
    }

    /// `who` names this client in its terms.
    void identify(std::string who);
    void withdraw_terms();

    /// Acts on what the witnesses have said, brings `statuses` up to date, and logs what has
    /// changed. Returns whether anything has.
    bool update();

    /// One for each listed node, or for each master of a cluster.
    [[nodiscard]] const std::vector<node_status>& statuses() const noexcept { return statuses_; }

    void flush();

    /// Whether waiting would get more requests answered.
    [[nodiscard]] bool has_work() const;

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();

    /// Disconnects for good.
    void shut_down();

private:
    struct directed {
        template <class Listed>
        directed(environment& env, conversations& links, const Listed& listed, std::size_t index)
            : witnesses{env, links, listed}, node{index} {}

        directory witnesses;
        std::size_t node; ///< In each quorum.
    };

    [[nodiscard]] surroundings shared() noexcept { return {*env_, links_, heard_}; }
    [[nodiscard]] bool decide();
    void become_cluster(const node_address& model);

    environment* env_;
    conversations links_;
    notices heard_;
    std::list<node_set> sets_; ///< The first is of the listed nodes.
    std::vector<node_set*> quorums_;
    std::list<directed> directories_;
    std::vector<node_status> statuses_;
    std::string who_;

    bool may_be_cluster_ = true;
    bool undecided_ = true;
    bool has_seen_cluster_ = false;
    silence_timer wait_for_all_;
};

} // namespace redlock::core
