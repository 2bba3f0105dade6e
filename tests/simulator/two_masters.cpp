// One replacement of a master, with a rival on each side of it.

#include "sim/replica_group.hpp"
#include "simulator/rivals.hpp"
#include "simulator/simulation.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;
using enum witness_kind;

/// The first node is the old master, and the second the new one.
class two_masters_scene {
public:
    explicit two_masters_scene(std::uint64_t seed) : dice_{seed} {
        all_.jitter = [this] { return dice_.between(0s, 1ms); };
        const bool clients_run_info = dice_.one_in(4);
        for (server& node : all_.nodes)
            node.redis().config.info_denied_to_scripts = clients_run_info;
    }

    checker::history run() {
        // A replica that never got the marker knows nothing of the others.
        const bool has_stale_replica = kind_ == replicas && dice_.one_in(4);
        group_.cut(1, has_stale_replica);
        if (kind_ == sentinels) // It tells the master how many Sentinels there are.
            all_.await(add_client(usual_addresses(), max_ttl_).submit(core::wait_ready_command{}));
        const time longest_ttl = !has_stale_replica && dice_.one_in(4) ? 3 * max_ttl_ : max_ttl_;
        client& stayer = add_client(odd_addresses(), longest_ttl);
        all_.run_for(longest_ttl + dice_.between(4s, 5s));

        if (kind_ == cluster_nodes && dice_.one_in(3))
            abort_a_migration();
        else if (!has_stale_replica && dice_.one_in(6))
            fail_over_and_back();
        else
            split(stayer, longest_ttl);
        all_.run_for(longest_ttl);
        return std::move(record_);
    }

private:
    [[nodiscard]] std::vector<core::node_address> usual_addresses() const {
        return group_.addresses(declared_);
    }

    /// Ways to be wrong about Sentinels: to pass them by, or to list one alone or several times.
    std::vector<core::node_address> odd_addresses() {
        std::vector<core::node_address> listed = usual_addresses();
        std::optional<core::sentinel_group>& group = listed[0].group;
        if (!group || dice_.one_in(4))
            return listed;
        std::vector<wire::endpoint>& named = group->sentinels;
        if (dice_.one_in(3))
            return {address_of(0)};
        if (dice_.one_in(2))
            named.resize(1);
        else
            named.resize(2 * named.size(), wire::endpoint{named[0]});
        return listed;
    }

    client& add_client(std::vector<core::node_address> listed, time max_ttl) {
        clients_.push_back(&all_.add_client_of(std::move(listed), {.max_ttl = max_ttl}));
        return rivals_.add(*clients_.back(), max_ttl);
    }

    /// It reaches the nodes on one side, and a plain address leads to the master there.
    void confine(client& who, bool is_old_side) {
        for (route& path : who.routes)
            path.holds_requests = path.holds_replies = stays_[path.server] != is_old_side;
        if (kind_ == replicas && !is_old_side)
            who.routes[0] = {.server = 1};
    }

    void split(client& stayer, time longest_ttl) {
        const auto odds = dice_.one_of({2U, 8U});
        for (std::size_t node = 0; node != stays_.size(); ++node) {
            const bool is_first_of_its_kind = node == 2 || node == members_;
            stays_[node] =
                node == 0 || (node != 1 && dice_.one_in(is_first_of_its_kind ? 2 : odds));
            group_.cut(node, stays_[node]);
        }
        rivals_.note("partition");
        if (kind_ == sentinels && stays_[members_] && dice_.one_in(2))
            group_.reset_sentinel(members_);
        for (client* each : clients_)
            each->paused = each != &stayer;
        confine(stayer, true);
        all_.run_for(dice_.between(0s, 500ms));

        rivals_.note("promote");
        group_.promote(1);
        for (std::size_t node = 0; node != stays_.size(); ++node) {
            if (!stays_[node])
                group_.tell(node);
        }
        const bool comes_back = dice_.one_in(3);
        stayer.paused = comes_back && dice_.one_in(2);
        confine(add_client(usual_addresses(), max_ttl_), false);
        all_.run_for(longest_ttl + 5s);
        if (comes_back)
            reinstate();
    }

    /// The old master never heard that it was replaced, and is named again.
    void reinstate() {
        rivals_.note("reinstate");
        for (std::size_t node = 0; node != stays_.size(); ++node)
            group_.cut(node, false);
        group_.reinstate(0);
        group_.tell_all();
        all_.run_for(dice_.between(0s, 500ms));
        add_client(usual_addresses(), max_ttl_);
    }

    /// So quickly that no connection breaks, and with the keys of a replica that lagged.
    void fail_over_and_back() {
        add_client(usual_addresses(), max_ttl_);
        all_.run_for(dice_.between(1s, 2s));
        rivals_.note("fail over and back");
        group_.fail_over_and_back(1, dice_.between(0s, max_ttl_));
    }

    /// The promise does not cover one that is aborted before any client has looked.
    void abort_a_migration() {
        add_client(usual_addresses(), max_ttl_);
        all_.run_for(dice_.between(1s, 2s));
        rivals_.note("migrate, and abort that");
        group_.start_migration();
        all_.run_for(dice_.between(1100ms, 1500ms));
        group_.abort_migration();
    }

    support::dice dice_;
    witness_kind kind_ =
        dice_.one_of({replicas, replicas, sentinels, sentinels, sentinels, cluster_nodes});
    std::size_t members_ = 2 + dice_.below(3);
    world all_{members_ + (kind_ == replicas ? 0 : 3)};
    replica_group group_{all_, kind_, members_};
    std::optional<std::size_t> declared_ =
        kind_ == replicas && dice_.one_in(2) ? std::optional{members_ - 1} : std::nullopt;
    time max_ttl_ = dice_.one_of({1s, 3s});
    std::vector<bool> stays_ = std::vector<bool>(all_.nodes.size());
    checker::history record_;
    rivals rivals_{all_, dice_, record_};
    std::vector<client*> clients_;
};

} // namespace

checker::history simulate_two_masters(std::uint64_t seed) {
    return two_masters_scene{seed}.run();
}

} // namespace redlock::sim
