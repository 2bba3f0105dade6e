#include "chaos/scenarios.hpp"

#include "chaos/failovers.hpp"
#include "chaos/faults.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <iterator>

namespace redlock::chaos {
namespace {

using namespace std::chrono_literals;
using flow = support::fault_proxy::flow;

constexpr std::size_t minority = node_count / 2;
constexpr std::size_t majority = minority + 1;

/// On a minority, a majority and all of the nodes; or, in a quick run, on one of the last two.
std::function<void(stage&)> at_each_extent(fault_kind& inject) {
    return [&inject](stage& on) {
        on.start_usual_actors();
        if (on.settings.quick)
            return inject(on, on.dice.one_of({majority, node_count}));
        for (const std::size_t extent : {minority, majority, node_count}) {
            // Long enough for the last fault's nodes to vote again, and at a seeded phase.
            std::this_thread::sleep_for(on.dice.between(1200ms, 2000ms));
            inject(on, extent);
        }
    };
}

void eviction(stage& on) {
    allow_eviction(on, true);
    at_each_extent(evict_keys)(on);
    allow_eviction(on, false);
}

/// `fail_over` leaves masters without replicas, which by default would not vote. It kills the old
/// master first, so the restart guard alone must be enough.
void do_without_witnesses(stage& on) {
    on.settings.parameters = "?replicas=0";
    on.clean_up = [&on] { restart_all(on); };
}

void failover(stage& on) {
    do_without_witnesses(on);
    at_each_extent(fail_over)(on);
}

void rolling_restart(stage& on) {
    on.start_usual_actors();
    roll_through_restarts(on, on.settings.quick ? majority : node_count);
}

/// Without steps of the nodes' clocks, which fences do not survive once those nodes forget.
void mixture(stage& on) {
    constexpr std::array kinds{kill_nodes,   restart_empty,    restart_from_snapshot, pause_nodes,
                               flush_nodes,  fail_over,        disconnect_nodes,      partition,
                               lose_one_way, delay_past_lease, reset_connections,     kill_holder,
                               pause_holder, step_wall_clock};
    do_without_witnesses(on);
    on.start_usual_actors();
    for (const std::size_t kind : on.dice.sample(on.settings.quick ? 2 : 5, kinds.size()))
        kinds.at(kind)(on, 1 + on.dice.below(node_count));
}

/// Without the faults that wait for a worker's write, which a job makes too seldom.
std::function<void(stage&)> mixture_for(const std::string& workload) {
    return [workload](stage& on) {
        constexpr std::array kinds{kill_nodes,       restart_empty,    restart_from_snapshot,
                                   flush_nodes,      pause_nodes,      partition,
                                   delay_past_lease, reset_connections};
        on.settings.workload = workload;
        on.start_usual_actors();
        for (const std::size_t kind : on.dice.sample(on.settings.quick ? 1 : 5, kinds.size()))
            kinds.at(kind)(on, 1 + on.dice.below(node_count));
        kill_holder(on, 1);
    };
}

/// A job of 1 ms on clocks that are seconds apart. A node dies, and then the fastest instance.
void skewed_clocks(stage& on) {
    on.settings.workload = "instant-job";
    on.log.with_history([](checker::history& run) { run.every_tick_is_due = true; });
    for (const std::chrono::seconds ahead : {0s, 1s, 3s}) {
        actor& next = on.add_actor();
        next.clock_ahead = ahead;
        on.start(next);
    }
    const auto await_runs = [&](int count) {
        while (count-- != 0)
            on.demand_grant("at a tick");
    };
    await_runs(6);
    on.fault("n1 is killed", [&] {
        on.servers[0]->kill();
        await_runs(2);
        // Between ticks: a tick whose instance dies as it starts is not run again.
        std::this_thread::sleep_for(100ms);
        on.fault("kill -9 C", [&] { stage::kill(on.actors.back()); });
        await_runs(2);
        on.servers[0]->start();
    });
    on.actors.pop_back();
}

/// A job every 4 s, on clocks that are far apart. A deploy and an outage each span a tick, and then
/// the nodes restart in turn.
void job_deploys(stage& on) {
    using period = std::chrono::duration<std::int64_t, std::ratio<4>>;
    const auto sleep_to_tick = [](std::chrono::milliseconds offset) {
        std::this_thread::sleep_until(std::chrono::ceil<period>(std::chrono::system_clock::now()) +
                                      offset);
    };
    on.settings.workload = "rare-job";
    on.log.with_history([](checker::history& run) { run.every_tick_is_due = true; });
    for (const std::chrono::seconds ahead : {-30s, 8s, 3600s}) {
        on.add_actor().clock_ahead = ahead;
        on.start(on.actors.back());
    }
    on.demand_grant("at a tick");
    const auto across_tick = [&](const std::string& what, const auto& begin, const auto& end) {
        sleep_to_tick(-700ms);
        on.demand_grant("after " + what, [&] {
            on.fault(what, [&] {
                std::ranges::for_each(on.actors, begin);
                std::this_thread::sleep_for(1200ms);
                std::ranges::for_each(on.actors, end);
            });
        });
    };
    const auto set_flow = [](flow mode) {
        return [mode](actor& each) {
            for (support::fault_proxy& route : each.routes)
                route.traffic(mode);
        };
    };
    across_tick(
        "a deploy", [&](actor& each) { on.stop(each); }, [&](actor& each) { on.start(each); });
    across_tick("an outage", set_flow(flow::hold), set_flow(flow::pass));
    for (std::size_t node = 0; node != (on.settings.quick ? majority : node_count); ++node) {
        on.fault(fmt::format("restart n{}", node + 1), [&] {
            on.servers[node]->kill();
            on.servers[node]->start();
        });
        on.fault("deploy A", [&] {
            on.stop(on.actors.front());
            on.start(on.actors.front());
        });
        on.demand_grant("during a rolling restart");
    }
}

/// One rolling deploy for each node that is added or taken away, with a fault in each.
void resize(stage& on) {
    constexpr std::array kinds{kill_nodes, restart_empty, pause_nodes, reset_connections,
                               kill_holder};
    while (on.actors.size() != 3) {
        on.add_actor().listed = 3;
        on.start(on.actors.back());
    }
    on.demand_grant("at the start");
    for (const std::size_t size : {4U, 5U, 4U, 3U}) {
        for (actor& each : on.actors) {
            on.fault(fmt::format("{} lists {}", each.name, size), [&] {
                on.stop(each);
                each.listed = size;
                on.start(each);
            });
            on.demand_grant("during a change of the list");
            if (&each == &on.actors.front() && (!on.settings.quick || size == 5))
                kinds.at(on.dice.below(kinds.size()))(on, 1);
        }
        std::this_thread::sleep_for(on.settings.max_ttl + 1500ms);
    }
}

/// D lists only n1, and E lists the spare instead of n5. Each of those nodes then restarts.
void wrong_lists(stage& on) {
    on.start_usual_actors();
    on.fault("D lists n1, E lists another n5", [&] {
        actor& d = on.add_actor();
        d.listed = 1;
        on.start(d);
        actor& e = on.add_actor();
        e.routes.back().retarget(on.servers.back()->port());
        on.start(e);
    });
    for (const std::size_t node : {std::size_t{0}, node_count - 1}) {
        std::this_thread::sleep_for(4s);
        on.fault(fmt::format("restart n{}", node + 1), [&] {
            on.servers[node]->kill();
            on.servers[node]->start();
        });
        on.demand_grant("beside wrong lists");
    }
    const auto went_to_d = [](const checker::history& run) {
        return std::ranges::count(run.tenures, "D", &checker::tenure::worker) != 0;
    };
    if (on.log.with_history(went_to_d))
        on.complain("the worker with one node got the lock");
}

enum class twist : std::uint8_t { none, no_guard, shorter_max_ttl, clock_step };

/// A holds on n1 to n3. Then n3 forgets, and B reaches n3 to n5.
void classic_crash(stage& on, twist with) {
    on.settings.max_ttl = 5s; // A's lease has to outlast the restart of a container.
    on.settings.restart_guard = with != twist::no_guard;
    on.settings.workload = "for-ever";
    actor& a = on.add_actor();
    actor& b = on.add_actor();
    if (with == twist::shorter_max_ttl)
        b.max_ttl = 1s;
    const auto set_flow = [&](flow mode) {
        for (std::size_t node = 0; node != minority; ++node) {
            a.routes[node_count - 1 - node].traffic(mode);
            b.routes[node].traffic(mode);
        }
    };
    on.fault("A reaches n1 n2 n3, B reaches n3 n4 n5", [&] {
        set_flow(flow::hold);
        on.demand_grant("on a bare majority", [&] { on.start(a); });
        on.start(b);
        std::this_thread::sleep_for(2s);
        on.demand_grant("after the restart", [&] {
            if (with == twist::clock_step) {
                on.clean_up = [&on] { restart_all(on); };
                return on.fault("n3's clock steps", [&] { on.servers[minority]->step_clock(); });
            }
            on.fault("n3 restarts empty", [&] {
                on.servers[minority]->kill();
                on.servers[minority]->start();
            });
        });
        std::this_thread::sleep_for(2s);
        set_flow(flow::pass);
    });
}

std::vector<scenario> on_independent_masters() {
    return {{"kill", at_each_extent(kill_nodes)},
            {"restart", at_each_extent(restart_empty)},
            {"snapshot", at_each_extent(restart_from_snapshot)},
            {"rolling", rolling_restart},
            {"pause", at_each_extent(pause_nodes)},
            {"flush", at_each_extent(flush_nodes)},
            {"evict", eviction},
            {"failover", failover},
            {"disconnect", at_each_extent(disconnect_nodes)},
            {"partition", at_each_extent(partition)},
            {"one-way", at_each_extent(lose_one_way)},
            {"delay", at_each_extent(delay_past_lease)},
            {"reset", at_each_extent(reset_connections)},
            {"kill-holder", at_each_extent(kill_holder)},
            {"pause-holder", at_each_extent(pause_holder)},
            {"wall-clock", at_each_extent(step_wall_clock)},
            {"node-clock", at_each_extent(step_node_clocks)},
            {"resize", resize},
            {"wrong-lists", wrong_lists},
            {"mixture", mixture},
            {"mutex", mixture_for("mutex")},
            {"shared", mixture_for("shared")},
            {"slots", mixture_for("slots")},
            {"names", mixture_for("names")},
            {"turns", mixture_for("turns")},
            {"linger", mixture_for("linger")},
            {"job", mixture_for("job")},
            {"job-skew", skewed_clocks},
            {"job-deploy", job_deploys},
            {"crash-unguarded", [](stage& on) { classic_crash(on, twist::no_guard); }, true},
            {"crash-guarded", [](stage& on) { classic_crash(on, twist::none); }},
            {"crash-max-ttls", [](stage& on) { classic_crash(on, twist::shorter_max_ttl); }},
            {"crash-by-clock", [](stage& on) { classic_crash(on, twist::clock_step); }}};
}

} // namespace

const std::vector<scenario>& scenarios() {
    static const std::vector<scenario> all = [] {
        std::vector<scenario> both = on_independent_masters();
        std::ranges::move(failover_scenarios(), std::back_inserter(both));
        return both;
    }();
    return all;
}

} // namespace redlock::chaos
