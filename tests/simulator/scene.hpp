#pragma once

#include "checker/history.hpp"
#include "sim/replica_group.hpp"
#include "sim/world.hpp"
#include "simulator/auditor.hpp"
#include "support/dice.hpp"

#include <redlock/options.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace redlock::sim {

class worker;

/// How the clients of a run differ.
enum class dissent : std::uint8_t {
    none,
    one_more_node, ///< Some list one more node, as while a fleet grows.
    max_ttls,
    wrong_lists,
};

/// How the workers of a run behave, and what befalls them.
enum class pace : std::uint8_t {
    relaxed, ///< Holds of any length, and faults at any time
    tight,   ///< Holds of a few round trips, and faults inside the hand-offs
    orderly, ///< Such holds with no fault, so that the order of the waiters can be judged
};

/// The shape of one run, all drawn from its seed, and its record.
struct scene {
    scene(std::uint64_t seed, bool restart_guard, sim::pace chosen);

    /// For a run on one master that fails over.
    scene(std::uint64_t seed, witness_kind kind);

    /// With a clock that drifts as far as the options allow, and routes of differing lengths.
    client& new_client();

    [[nodiscard]] bool is_relaxed() const noexcept { return pace == pace::relaxed; }

    /// Clients that disagree find that out only through a node that all reach, and that remembers.
    /// In such a run, no fault touches the network or the first node.
    [[nodiscard]] bool needs_common_node() const noexcept {
        return dissent == dissent::max_ttls || dissent == dissent::wrong_lists;
    }

    time usual_latency();

    support::dice dice;
    sim::pace pace = pace::relaxed;
    sim::dissent dissent;

    /// How many nodes the right list has. Any further servers are spares.
    std::size_t node_count = is_relaxed() ? 1 + dice.below(7) : dice.one_of({1U, 3U, 3U, 4U});

    world all;
    std::optional<replica_group> group;
    std::optional<std::size_t> declared_replicas;
    time max_ttl;
    time node_timeout;
    client_options options;
    std::vector<std::string> names;

    /// Off where the run breaks what their order assumes.
    bool has_fences = dissent != dissent::wrong_lists;

    bool is_always_fenced = dice.one_in(4);
    bool has_readers = dice.one_in(3);
    bool has_lingering = dice.one_in(pace == pace::orderly ? 2 : 3);

    /// Unless it is relaxed: how long most holds are at most, and whether only the first worker
    /// is eager, so that a lock gets to linger.
    time usual_hold =
        dice.one_of<time>({std::chrono::microseconds{100}, std::chrono::milliseconds{8},
                           std::chrono::milliseconds{40}});
    bool has_favourite = has_lingering && dice.one_in(2);

    /// If not zero, the name "pool" is a semaphore.
    std::size_t slots = 0;
    checker::history record{};
    auditor audit{all, record, pace == pace::orderly};

    // The moments at which a fault is most likely to do harm.
    std::function<void(worker&)> on_release = [](worker&) {};
    std::function<void(worker&)> on_call_for_names = [](worker&) {};

    /// The latest export of each name. Any worker may try to adopt it, however stale it is.
    std::map<std::string, std::string> exports;

    /// Set for the liveness phase: workers wait for their locks and hold them briefly.
    bool calm = false;

    /// Set at the end: workers release and close.
    bool over = false;

private:
    void choose_names_and_faults();
    std::int64_t drift();
    world::node_list some_list();

    time longest_latency_;
};

} // namespace redlock::sim
