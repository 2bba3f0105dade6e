#include "simulator/scene.hpp"

#include <numeric>

namespace redlock::sim {

using namespace std::chrono_literals;

scene::scene(std::uint64_t seed, bool restart_guard, sim::pace chosen)
    : dice{seed},
      pace{chosen},
      dissent{!is_relaxed() || dice.one_in(2)
                  ? dissent::none
                  : dice.one_of({dissent::one_more_node, dissent::max_ttls, dissent::wrong_lists})},
      all{node_count + (dissent == dissent::wrong_lists ? 2 : 0) +
          (dissent == dissent::one_more_node ? 1 : 0)},
      max_ttl{dice.one_of(
          {100ms, 100ms, 200ms, 200ms, 400ms, 400ms, 400ms, is_relaxed() ? 3000ms : 200ms})},
      node_timeout{dice.one_of({40ms, 100ms, 300ms})},
      options{.max_ttl = max_ttl,
              .drift_factor = pace == pace::orderly ? 0 : dice.one_of({0.0, 0.01, 0.01, 0.2}),
              .node_timeout = node_timeout,
              .health_check_interval = dice.one_of({300ms, 1000ms}),
              .restart_guard = restart_guard},
      names{"lock"},
      longest_latency_{pace == pace::orderly ? dice.one_of({50us, 500us})
                                             : dice.one_of({200us, 1000us, 4000us})} {
    // The wait for witnesses is longer than most runs, which would leave the restart guard
    // untested.
    if (seed % 4 != 0 || !is_relaxed())
        all.declared_replicas = 0;
    choose_names_and_faults();
}

scene::scene(std::uint64_t seed, witness_kind kind)
    : dice{seed},
      dissent{dissent::none},
      node_count{2 + dice.below(3)},
      all{node_count + (kind == witness_kind::replicas ? 0 : 1 + dice.below(4))},
      group{std::in_place, all, kind, node_count},
      declared_replicas{dice.one_in(2) ? std::optional{node_count - 1} : std::nullopt},
      max_ttl{dice.one_of({1s, 2s})},
      node_timeout{dice.one_of({100ms, 500ms})},
      options{.max_ttl = max_ttl, .node_timeout = node_timeout},
      names{"lock"},
      longest_latency_{dice.one_of({200us, 4000us})} {
    choose_names_and_faults();
}

void scene::choose_names_and_faults() {
    if (dice.one_in(pace == pace::orderly ? 2 : 4)) {
        names.emplace_back("other");
    } else if (dice.one_in(5)) {
        names = {"pool"};
        slots = 1 + dice.below(3);
    }
    for (server& node : all.nodes)
        node.clock.fast_by_ppm = drift();
    for (const std::size_t node :
         dice.sample(is_relaxed() && dice.one_in(8) ? dice.below(all.nodes.size() + 1) : 0,
                     all.nodes.size()))
        all.nodes[node].redis().config.channels_denied = true;
    all.jitter = [this] {
        return !calm && !needs_common_node() && pace != pace::orderly && dice.one_in(2000)
                   ? dice.between(0s, max_ttl)
                   : dice.between(0s, longest_latency_ / 4);
    };
}

/// Any two clocks differ by at most the drift factor, and often by just that.
std::int64_t scene::drift() {
    const auto most = static_cast<std::int64_t>(options.drift_factor * 500'000);
    return dice.one_of({-most, most, dice.between(-most, most)});
}

time scene::usual_latency() {
    return dice.between(longest_latency_ / 10, longest_latency_);
}

world::node_list scene::some_list() {
    world::node_list listed(node_count);
    std::iota(listed.begin(), listed.end(), 0);
    if (calm || dice.one_in(2))
        return listed;
    if (dissent == dissent::one_more_node)
        listed.push_back(node_count);
    if (dissent != dissent::wrong_lists)
        return listed;
    listed = {0};
    for (const std::size_t other :
         dice.sample(dice.one_in(2) ? node_count - 1 : dice.below(node_count + 2), node_count + 1))
        listed.push_back(other + 1);
    return listed;
}

client& scene::new_client() {
    client_options own = options;
    if (dissent == dissent::max_ttls && !calm && dice.one_in(2))
        own.max_ttl = max_ttl / 4;
    const world::node_list listed = some_list();
    const drifting_clock clock{dice.between(0s, 1000h), drift()};
    client& added = group ? group->add_client(own, declared_replicas, clock)
                          : all.add_client(own, listed, clock);
    if (!group)
        audit.watch(added, own);
    added.wall_step = pace != pace::orderly && dice.one_in(4) ? dice.between(-24h, 24h) : 0s;
    for (route& path : added.routes)
        path.latency = usual_latency();
    return added;
}

} // namespace redlock::sim
