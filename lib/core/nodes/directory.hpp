#pragma once

#include "core/base/environment.hpp"
#include "core/base/silence_timer.hpp"
#include "core/nodes/finding.hpp"
#include "core/nodes/witness.hpp"

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace redlock::core {

/// The Sentinels of one group, or the nodes of one cluster. It asks those that the user listed,
/// finds the rest, and sums up what they say.
class directory {
public:
    /// In a larger cluster, the witnesses are the nodes with the lowest ids. The number is even so
    /// that two majorities meet even if they disagree on one member.
    static constexpr std::size_t most_witnesses = 16;

    /// For the Sentinels in an address.
    directory(environment& env, conversations& links, const node_address& listed);

    /// For the cluster that the client's nodes belong to. The cluster nodes that it discovers are
    /// logged in to in the same way as `model`.
    struct cluster_of {
        const node_address* model;
    };
    directory(environment& env, conversations& links, cluster_of listed);

    directory(const directory&) = delete;
    directory& operator=(const directory&) = delete;
    ~directory() = default;

    /// Takes in what the witnesses have said. Returns whether that may have changed a finding.
    bool update();

    /// For Sentinels, the only partition is 0.
    [[nodiscard]] finding find(std::size_t partition);

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();
    void shut_down();

private:
    [[nodiscard]] time_point now() const noexcept { return env_->now.steady; }
    [[nodiscard]] bool is_cluster() const noexcept { return !model_.group; }
    [[nodiscard]] bool is_fresh(const witness& each) const noexcept;
    [[nodiscard]] bool counts(const witness& each) const;
    [[nodiscard]] node_address address_of_witness(const wire::endpoint& at) const;

    void add(node_address server);
    void count_sentinels();
    void choose_cluster_nodes();
    void check_cluster();
    void reach(const std::vector<wire::peer>& wanted);

    /// The witnesses that count. Of several with the same id, the one with the latest answer.
    [[nodiscard]] std::vector<const witness*> heard() const;
    [[nodiscard]] std::vector<const witness*> heard_lately() const;
    [[nodiscard]] std::optional<wire::endpoint> likeliest_master(std::size_t partition) const;
    [[nodiscard]] std::optional<fault> why_no_master(std::size_t partition) const;

    environment* env_;
    conversations* links_;
    node_address model_;
    std::deque<witness> witnesses_; ///< The listed ones come first.
    std::size_t listed_ = 0;
    bool has_news_ = false;

    std::size_t count_ = 0;
    std::vector<wire::peer> members_; ///< Of a cluster, sorted by id.
    std::vector<std::optional<wire::endpoint>> masters_;

    /// Until this time, the directory waits for each listed node to show that it is of the same
    /// cluster.
    silence_timer wait_for_listed_;
    bool is_checked_ = true;
    std::optional<fault> mismatch_;
};

} // namespace redlock::core
