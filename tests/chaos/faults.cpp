#include "chaos/faults.hpp"

#include "checker/checker.hpp"
#include "support/wait_until.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <stdexcept>

namespace redlock::chaos {
namespace {

using namespace std::chrono_literals;
using flow = support::fault_proxy::flow;
using node_action = std::function<void(std::size_t node)>;

void outlast_a_lease(const stage& on) {
    std::this_thread::sleep_for(on.settings.max_ttl * 13 / 10);
}

/// Does each step of `harm` to some nodes while a lease is held. With a `cure`, the harm lasts
/// longer than a lease, and a majority that it spared must grant locks meanwhile.
void hit_in_steps(stage& on, std::size_t extent, std::string_view verb,
                  const std::vector<node_action>& harm, const node_action& cure = nullptr) {
    std::vector<std::size_t> hit = on.dice.sample(extent, node_count);
    std::ranges::sort(hit);
    std::string what{verb};
    for (const std::size_t node : hit)
        what += fmt::format(" n{}", node + 1);
    on.next_holder();
    on.fault(what, [&] {
        for (const node_action& step : harm)
            std::ranges::for_each(hit, step);
        if (!cure)
            return;
        outlast_a_lease(on);
        if (2 * extent < node_count)
            on.demand_grant("during " + what);
        std::ranges::for_each(hit, cure);
    });
    on.demand_grant("after " + what);
}

node_action on_server(stage& on, void (server::*action)()) {
    return [&on, action](std::size_t node) { (*on.servers[node].*action)(); };
}

node_action on_routes(stage& on, std::function<void(support::fault_proxy&)> action) {
    return [&on, action = std::move(action)](std::size_t node) {
        for (actor& each : on.actors)
            action(each.routes[node]);
    };
}

/// For the common fault of one step.
void hit_nodes(stage& on, std::size_t extent, std::string_view verb, const node_action& harm,
               const node_action& cure = nullptr) {
    hit_in_steps(on, extent, verb, {harm}, cure);
}

std::size_t refused_writes(stage& on) {
    return on.log.with_history(checker::check).refused_writes.size();
}

} // namespace

void kill_nodes(stage& on, std::size_t extent) {
    hit_nodes(on, extent, "kill", on_server(on, &server::kill), on_server(on, &server::start));
}

void restart_empty(stage& on, std::size_t extent) {
    hit_in_steps(on, extent, "restart",
                 {on_server(on, &server::kill), on_server(on, &server::start)});
}

void restart_from_snapshot(stage& on, std::size_t extent) {
    const auto save = [&](std::size_t node) {
        on.servers[node]->command({"SAVE"});
        std::this_thread::sleep_for(100ms); // For the lock to change hands.
    };
    hit_in_steps(on, extent, "stale restart",
                 {save, on_server(on, &server::kill), on_server(on, &server::start),
                  on_server(on, &server::discard_snapshot)});
}

/// At the documented pace, so that locks are granted throughout.
void roll_through_restarts(stage& on, std::size_t extent) {
    hit_nodes(on, extent, "roll", [&](std::size_t node) {
        on.servers[node]->kill();
        on.servers[node]->start();
        on.demand_grant("during a rolling restart");
        outlast_a_lease(on);
    });
}

void pause_nodes(stage& on, std::size_t extent) {
    hit_nodes(on, extent, "pause", on_server(on, &server::pause), on_server(on, &server::resume));
}

void flush_nodes(stage& on, std::size_t extent) {
    hit_nodes(on, extent, "flush",
              [&](std::size_t node) { on.servers[node]->command({"FLUSHALL"}); });
}

void allow_eviction(stage& on, bool allowed) {
    for (const auto& each : on.servers) {
        each->command({"CONFIG", "SET", "maxmemory", allowed ? "1gb" : "0", "maxmemory-policy",
                       allowed ? "volatile-ttl" : "noeviction"});
    }
}

void evict_keys(stage& on, std::size_t extent) {
    hit_nodes(on, extent, "evict", [&](std::size_t node) {
        const server& target = *on.servers[node];
        target.command({"SET", "ballast", "", "EX", "60"}); // In case the lock is free just now.
        target.command({"CONFIG", "SET", "maxmemory", "1"});
        if (target.command({"EXISTS", "ballast"}) != "0")
            on.complain("a node evicted nothing");
        target.command({"CONFIG", "SET", "maxmemory", "1gb"});
    });
}

/// The node's address moves to a replica that stopped following it a moment earlier. The old
/// master comes back as the spare.
void fail_over(stage& on, std::size_t extent) {
    hit_nodes(on, extent, "fail over", [&](std::size_t node) {
        server& master = *on.servers[node];
        server& replica = *on.servers.back();
        master.command({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
        replica.command(master.replica_command());
        if (!support::wait_until([&] {
                return replica.command({"INFO", "replication"}).find("master_link_status:up") !=
                       std::string::npos;
            }))
            throw std::runtime_error{"a replica did not synchronise"};
        replica.pause();
        master.command({"CLIENT", "KILL", "TYPE", "replica"});
        std::this_thread::sleep_for(200ms); // For the lock to change hands.

        master.kill();
        replica.resume();
        replica.command({"REPLICAOF", "NO", "ONE"});
        on_routes(on, [&](support::fault_proxy& route) { route.retarget(replica.port()); })(node);
        std::swap(on.servers[node], on.servers.back());
        master.start();
        replica.discard_snapshot(); // The one that it was synchronised with.
    });
}

void disconnect_nodes(stage& on, std::size_t extent) {
    hit_nodes(on, extent, "disconnect", on_server(on, &server::disconnect),
              on_server(on, &server::reconnect));
}

/// Each worker loses a different pair of nodes, and keeps a majority.
void partition(stage& on, std::size_t /*extent*/) {
    const std::vector<std::size_t> order = on.dice.sample(node_count, node_count);
    const auto set_flow = [&](flow mode) {
        for (std::size_t turn = 0; turn != 2 * on.actors.size(); ++turn)
            on.actors[turn / 2].routes[order[turn % node_count]].traffic(mode);
    };
    on.next_holder();
    on.fault("different majorities", [&] {
        set_flow(flow::hold);
        outlast_a_lease(on);
        on.demand_grant("while the workers saw different majorities");
        outlast_a_lease(on);
        set_flow(flow::pass);
    });
    on.demand_grant("after a partition");
}

void lose_one_way(stage& on, std::size_t extent) {
    const bool of_requests = on.dice.one_in(2);
    const auto set_flow = [&](flow mode) {
        return on_routes(on, [=](support::fault_proxy& route) {
            of_requests ? route.requests(mode) : route.replies(mode);
        });
    };
    hit_nodes(on, extent, of_requests ? "lose requests to" : "lose replies from",
              set_flow(flow::swallow), set_flow(flow::pass));
}

void delay_past_lease(stage& on, std::size_t extent) {
    const bool of_requests = on.dice.one_in(2);
    const auto set_delay = [&](std::chrono::microseconds delay) {
        return on_routes(on, [=](support::fault_proxy& route) {
            of_requests ? route.delay_requests(delay) : route.delay_replies(delay);
        });
    };
    hit_nodes(on, extent, of_requests ? "delay requests to" : "delay replies from",
              set_delay(on.settings.max_ttl * 11 / 10), set_delay(0us));
    outlast_a_lease(on); // For the last delayed acquire to land.
}

void reset_connections(stage& on, std::size_t extent) {
    hit_nodes(on, extent, "reset", [&](std::size_t node) {
        for (int again = 0; again != 10; ++again) {
            on_routes(on, &support::fault_proxy::reset)(node);
            std::this_thread::sleep_for(on.dice.between(0ms, 40ms));
        }
    });
}

void kill_holder(stage& on, std::size_t /*extent*/) {
    actor& holder = on.next_holder();
    on.fault("kill -9 " + holder.name, [&] {
        stage::kill(holder);
        on.demand_grant("after the holder was killed");
        on.start(holder);
    });
}

/// The pause can fall just after a release, so it is repeated until it has caught a write.
void pause_holder(stage& on, std::size_t /*extent*/) {
    const std::size_t before = refused_writes(on);
    for (int attempt = 0; attempt != 10 && refused_writes(on) == before; ++attempt) {
        const actor& holder = on.next_holder();
        on.fault("pause " + holder.name, [&] {
            holder.process->freeze();
            outlast_a_lease(on);
            on.demand_grant("while the holder was paused");
            on.next_holder(); // By now the first successor has written.
            holder.process->thaw();
        });
        on.demand_grant("after a pause");
    }
    if (refused_writes(on) == before)
        on.complain("the store never had to refuse a paused holder");
}

void step_wall_clock(stage& on, std::size_t /*extent*/) {
    const actor& holder = on.next_holder();
    for (const int step : {SIGUSR2, SIGUSR1, SIGUSR1, SIGUSR2}) {
        on.fault(fmt::format("clock of {} {}1 h", holder.name, step == SIGUSR1 ? '+' : '-'),
                 [&] { holder.process->signal(step); });
        for (int lease = 0; lease != 50 && &on.next_holder() != &holder; ++lease) {
        }
    }
    const auto fence_range = [](const checker::history& so_far) {
        return std::chrono::microseconds{so_far.tenures.back().fence -
                                         so_far.tenures.front().fence};
    };
    if (on.log.with_history(fence_range) > 59min)
        on.complain("the step of a worker's wall clock showed in a fence");
}

void step_node_clocks(stage& on, std::size_t extent) {
    on.clean_up = [&on] { restart_all(on); };
    hit_nodes(on, extent, "step the clock of", on_server(on, &server::step_clock));
}

void restart_all(stage& on) {
    for (const auto& each : on.servers) {
        each->kill();
        each->start();
    }
}

} // namespace redlock::chaos
