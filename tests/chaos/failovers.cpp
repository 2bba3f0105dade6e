#include "chaos/failovers.hpp"

#include <ranges>

namespace redlock::chaos {
namespace {

using namespace std::chrono_literals;
using support::deployment;
using flow = support::fault_proxy::flow;
using enum deployment::kind;

enum class promotion : bool { automatic, by_hand };

/// One scenario's servers and workers. The first worker is the one that stays with an old master.
class story {
public:
    story(stage& on, deployment::kind kind, promotion how)
        : on_{&on},
          all_{&on.deployed.emplace(
              deployment::layout{.kind = kind,
                                 .replicas = kind == cluster ? 1U : 2U,
                                 .patience = how == promotion::automatic ? 2s : 600s,
                                 .is_routed = true})},
          slot_{on.hash_slot()},
          old_{all_->master(slot_)},
          heir_{all_->replica_of(old_)} {
        on.start_usual_actors();
    }

    void kill() {
        on_->fault("kill the master", [&] {
            old().kill();
            await_new_master();
        });
    }

    void pause() {
        on_->fault("pause the master", [&] {
            old().freeze();
            await_new_master();
            old().thaw();
        });
        go_on("after the old master woke");
    }

    void restart_empty() {
        kill();
        on_->fault("the old master restarts empty", [&] {
            old().discard_snapshot();
            old().start();
        });
        go_on("after the old master came back empty");
    }

    void partition(promotion how) {
        on_->fault("A and the master are cut off", [&] {
            divide(flow::hold);
            if (how == promotion::by_hand)
                heir().command({"CLUSTER", "FAILOVER", "TAKEOVER"});
            await_new_master();
            go_on("during the partition");
            divide(flow::pass);
        });
        on_->demand_grant("after the partition");
        if (all_->what() == replicas)
            all_->follow(old_, heir_);
    }

    void fail_over_by_hand() {
        on_->fault("manual failover", [&] {
            if (all_->what() != replicas)
                all_->fail_over(slot_);
            await_new_master();
        });
        go_on("after the failover");
    }

    void migrate(bool completes) {
        const std::size_t target = (old_ + 1) % 3;
        on_->fault(completes ? "migration" : "aborted migration", [&] {
            all_->start_migration(slot_, old_, target);
            all_->move_keys(slot_, old_, target, true);
            std::this_thread::sleep_for(1500ms);
            if (completes)
                all_->complete_migration(slot_, old_, target);
            else
                all_->abort_migration(slot_, old_, target);
        });
        on_->demand_grant("after the migration");
    }

private:
    [[nodiscard]] support::redis_server& old() const { return all_->servers[old_]; }
    [[nodiscard]] support::redis_server& heir() const { return all_->servers[heir_]; }

    void divide(flow mode) {
        all_->isolate(old_, mode);
        for (actor& each : on_->actors) {
            for (const support::redis_server& server : all_->servers) {
                // A plain address is moved instead.
                if (all_->what() != replicas &&
                    (&server == &old()) != (&each == &on_->actors.front()))
                    each.routes_to_deployment->to(server.port()).traffic(mode);
            }
        }
    }

    /// Without Sentinels or a cluster, it does what a managed service would.
    void await_new_master() {
        if (all_->what() == replicas) {
            heir().command({"REPLICAOF", "NO", "ONE"});
            all_->follow(heir_ + 1, heir_);
            for (actor& each : on_->actors | std::views::drop(1)) {
                each.routes_to_deployment->to(old().port()).retarget(heir().port());
                each.routes_to_deployment->to(old().port()).reset();
            }
        }
        std::this_thread::sleep_for(3500ms); // Until then, the old master may still vote.
        on_->demand_grant("after a failover");
    }

    /// For long enough that an old master could have come to vote again.
    void go_on(const std::string& occasion) {
        std::this_thread::sleep_for(on_->settings.max_ttl + 4s);
        on_->demand_grant(occasion);
    }

    stage* on_;
    deployment* all_;
    std::size_t slot_;
    std::size_t old_;
    std::size_t heir_;
};

void add_common(std::vector<scenario>& to, const std::string& name, deployment::kind kind) {
    using enum promotion;
    // A cluster's master that is cut off stops by itself, unless it is replaced sooner.
    const promotion in_haste = kind == cluster ? by_hand : automatic;
    const auto unguarded = [=](stage& on) {
        if (kind == replicas)
            on.settings.parameters = "?replicas=0";
        else
            on.settings.restart_guard = false;
        story{on, kind, in_haste}.partition(in_haste);
    };
    to.insert(
        to.end(),
        {{name + "-kill", [=](stage& on) { story{on, kind, automatic}.kill(); }},
         {name + "-pause", [=](stage& on) { story{on, kind, automatic}.pause(); }},
         {name + "-restart", [=](stage& on) { story{on, kind, automatic}.restart_empty(); }},
         {name + "-manual", [=](stage& on) { story{on, kind, by_hand}.fail_over_by_hand(); }},
         {name + "-partition", [=](stage& on) { story{on, kind, automatic}.partition(automatic); }},
         {name + "-unguarded", unguarded, true}});
}

/// The holder's lease outlasts the migration, and a waiter is ready for the lock that it took.
void migration(stage& on, bool completes) {
    on.settings.max_ttl = 6s;
    on.settings.workload = "for-ever";
    story{on, cluster, promotion::by_hand}.migrate(completes);
}

} // namespace

std::vector<scenario> failover_scenarios() {
    using enum promotion;
    std::vector<scenario> all;
    add_common(all, "replicas", replicas);
    add_common(all, "sentinel", sentinel);
    add_common(all, "cluster", cluster);
    all.insert(all.end(), {{"cluster-takeover",
                            [](stage& on) { story{on, cluster, by_hand}.partition(by_hand); }},
                           {"cluster-migrate", [](stage& on) { migration(on, true); }},
                           {"cluster-abort", [](stage& on) { migration(on, false); }}});
    return all;
}

} // namespace redlock::chaos
