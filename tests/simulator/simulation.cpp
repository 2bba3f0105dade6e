#include "simulator/simulation.hpp"

#include "simulator/failovers.hpp"
#include "simulator/nemesis.hpp"
#include "simulator/scene.hpp"
#include "simulator/worker.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <deque>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

/// A majority works from now on. The other nodes may stay dead or frozen, and locks must be
/// granted all the same. Returns the nodes that work.
std::vector<std::size_t> settle(scene& run) {
    const std::size_t all = run.node_count;
    std::vector<std::size_t> working = run.dice.sample(all, all);
    for (std::size_t broken = run.dice.below((all + 1) / 2); broken != 0; --broken) {
        server& node = run.all.nodes[working.back()];
        working.pop_back();
        if (run.dice.one_in(2))
            node.kill();
        else
            node.frozen = true;
    }
    // Delayed replies; a dead connection; the longest back-off; then the restart guard, while the
    // keys of dead holders and of late acquires expire, and so do the terms of others.
    run.all.run_for(run.max_ttl + (3 * run.node_timeout) + 1s + (run.max_ttl * 3 / 2) +
                    core::agreement::good_for);
    if (run.all.nodes[0].redis().config.has_replicas && run.all.declared_replicas != 0U)
        run.all.run_for(core::word_lasts * 3 / 2);
    return working;
}

/// Restarts every worker with the right list, once the terms of the old ones have gone.
void agree(scene& run, std::deque<worker>& workers) {
    for (worker& each : workers)
        each.stop(false);
    run.all.run_for(run.node_timeout + (2 * (run.max_ttl + core::agreement::good_for)));
    for (worker& each : workers)
        each.start();
}

/// Every worker must get its turn, however eager the others are.
void demand_grants(scene& run, const std::deque<worker>& workers) {
    // For each worker a hold, a rest, and a few of the longest delays between attempts.
    const time patience = ((run.max_ttl / 2) + 400ms) * std::ssize(workers);
    for (const worker& each : workers)
        run.record.demands.push_back({each.wanted(), "with a majority healthy", run.all.now(),
                                      run.all.now() + patience, each.label()});
    const std::size_t before = run.record.tenures.size();
    const auto served = [&](const worker& each) {
        return std::ranges::any_of(
            std::span{run.record.tenures}.subspan(before),
            [&](const checker::tenure& later) { return later.worker.starts_with(each.label()); });
    };
    run.all.run_until(
        [&] {
            return run.record.tenures.size() > before + 12 && std::ranges::all_of(workers, served);
        },
        patience);
}

void finish(scene& run, std::deque<worker>& workers, const std::vector<std::size_t>& working) {
    run.over = true;
    if (!run.all.run_until([&] { return std::ranges::all_of(workers, &worker::finished); }, 20s))
        run.record.complaints.emplace_back("a client did not close, or a call never completed");
    for (const std::size_t node : working) {
        if (run.all.nodes[node].locks() != 0)
            run.record.keys_left.push_back(fmt::format("a lock on node {}", node));
    }
    run.record.length = run.all.now();
}

void start_workers(scene& run, std::deque<worker>& workers) {
    for (const std::size_t count = 1 + run.names.size() + run.slots + run.dice.below(3);
         workers.size() != count;)
        workers.emplace_back(run, std::string(1, static_cast<char>('A' + workers.size())),
                             run.names[workers.size() % run.names.size()]);
}

} // namespace

checker::history simulate_failovers(std::uint64_t seed) {
    constexpr std::array kinds{witness_kind::replicas, witness_kind::sentinels,
                               witness_kind::replicas, witness_kind::sentinels,
                               witness_kind::cluster_nodes};
    scene run{seed, kinds.at(seed % kinds.size())};
    std::deque<worker> workers;
    failovers faults{run, workers};
    start_workers(run, workers);
    try {
        run.all.run_for(faults.pause());
        for (int turn = 0; turn != 3; ++turn) {
            faults.strike();
            run.all.run_for(run.dice.between(0s, 2 * faults.pause()));
        }
        run.calm = true;
        run.all.run_for(2 * faults.pause());
        demand_grants(run, workers);
        finish(run, workers, {run.group.value().master()});
    } catch (const std::exception& failure) {
        run.record.complaints.emplace_back(failure.what());
    }
    return std::move(run.record);
}

checker::history simulate_workers(std::uint64_t seed, pace chosen, bool restart_guard) {
    scene run{seed, restart_guard, chosen};
    std::deque<worker> workers;
    nemesis faults{run, workers};
    start_workers(run, workers);

    try {
        faults.start();
        if (run.is_relaxed())
            run.all.run_for(16 * run.max_ttl);
        else
            run.all.run_until([&] { return run.record.tenures.size() > 200; }, 4 * run.max_ttl);
        if (!run.is_relaxed() && !run.dice.one_in(8)) // The rest would take most of the time.
            return std::move(run.record);
        run.calm = true;
        run.audit.end_order();
        run.all.run_for(faults.longest_fault());
        if (run.dissent != dissent::none)
            agree(run, workers);

        // A client that hears no recall must still let others have a lock that lingers.
        if (run.has_lingering && run.dice.one_in(3)) {
            for (route& path : workers.front().process().routes)
                path.loses_notices = true;
        }
        const std::vector<std::size_t> working = settle(run);
        demand_grants(run, workers);
        finish(run, workers, working);
    } catch (const std::exception& failure) {
        run.record.complaints.emplace_back(failure.what());
    }
    return std::move(run.record);
}

std::span<const scenario> scenarios() {
    static constexpr std::array all{
        scenario{"mixed", 3,
                 [](std::uint64_t seed) { return simulate_workers(seed, pace::relaxed); }},
        scenario{"hand-offs", 6,
                 [](std::uint64_t seed) { return simulate_workers(seed, pace::tight); }},
        scenario{"turns", 3,
                 [](std::uint64_t seed) { return simulate_workers(seed, pace::orderly); }},
        scenario{"failovers", 1, simulate_failovers},
        scenario{"two-masters", 3, simulate_two_masters},
        scenario{"terms", 1, simulate_terms},
        scenario{"forgetting", 1, simulate_forgetting},
        scenario{"jobs", 5, simulate_job},
        scenario{"records", 1, simulate_records}};
    return all;
}

} // namespace redlock::sim
