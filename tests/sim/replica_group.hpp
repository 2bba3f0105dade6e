#pragma once

#include "sim/world.hpp"

#include <redlock/report.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace redlock::sim {

/// Makes a world's nodes a master, its replicas and their witnesses. Nothing fails over by itself,
/// and each server believes only what it has been told, so a test can have any order of events.
///
/// The first `members` nodes hold data, and the first of those starts as master. The rest are
/// Sentinels, or further nodes of the cluster. All of a cluster's slots are on this one shard.
class replica_group {
public:
    replica_group(world& all, witness_kind kind, std::size_t members);
    replica_group(const replica_group&) = delete;
    replica_group& operator=(const replica_group&) = delete;
    ~replica_group() = default;

    /// What a user would list. A plain address leads to the node that its route says.
    [[nodiscard]] std::vector<core::node_address>
    addresses(std::optional<std::size_t> declared = {}) const;

    /// It has not connected yet.
    client& add_client(const client_options& options = {}, std::optional<std::size_t> declared = {},
                       drifting_clock clock = {});

    [[nodiscard]] witness_kind kind() const noexcept { return kind_; }
    [[nodiscard]] std::size_t members() const noexcept { return members_; }
    [[nodiscard]] std::size_t master() const noexcept { return latest_.master; }

    /// Only the new master knows of it.
    void promote(std::size_t member);

    /// The same for an old master that never heard that it was replaced.
    void reinstate(std::size_t member) {
        servers_.at(member).believes = latest_ = {member, latest_.epoch + 1};
    }

    /// The master is replaced by a member that lags this much, and at once replaces it again.
    void fail_over_and_back(std::size_t member, time lag);

    /// The node learns who is master, and follows it if it holds data.
    void tell(std::size_t node);
    void tell_all();

    /// The master takes a higher epoch, as when a cluster gives it another slot.
    void raise_epoch();

    /// As after SENTINEL RESET behind a partition: it knows of no other Sentinel.
    void reset_sentinel(std::size_t node) { servers_.at(node).knows_peers = false; }

    /// Stops replication to and from a node. Its peers do not notice.
    void cut(std::size_t node, bool is_cut = true) { servers_.at(node).is_cut = is_cut; }

    /// The master begins to move its slots to a node that holds no data, with their locks first.
    void start_migration();
    void abort_migration() { moved_.reset(); }
    void complete_migration(std::size_t target);

private:
    struct belief {
        std::size_t master = 0;
        std::uint64_t epoch = 1;
    };

    struct state {
        belief believes{};
        bool is_cut = false;
        bool knows_peers = true;

        /// The lives of this server and of its master when their link was made.
        std::optional<std::pair<unsigned, unsigned>> link{};
    };

    void replicate();
    void replicate_to(std::size_t replica);
    void unlink(std::size_t replica);
    [[nodiscard]] resp::reply testimony_of(std::size_t node, const words& command) const;
    [[nodiscard]] std::optional<resp::reply> redirection(std::size_t node,
                                                         std::span<const std::string> keys) const;

    world* all_;
    witness_kind kind_;
    std::size_t members_;
    std::vector<state> servers_;
    belief latest_;
    std::optional<fake_server::dataset> moved_;
    unsigned turns_ = 0;
};

} // namespace redlock::sim
