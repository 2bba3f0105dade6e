#pragma once

#include "chaos/recorder.hpp"
#include "chaos/servers.hpp"
#include "support/deployment.hpp"
#include "support/dice.hpp"
#include "support/fault_proxy.hpp"
#include "support/process.hpp"

#include <chrono>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace redlock::chaos {

/// The first `node_count` are the nodes, and the last is the spare.
using servers = std::vector<std::unique_ptr<server>>;

/// A worker process, and its own route to each node.
struct actor {
    std::string name;
    std::chrono::seconds clock_ahead{};
    std::optional<std::chrono::milliseconds> max_ttl{}; ///< Unset: the scenario's.

    /// How many of its routes it lists as nodes, from the first.
    std::size_t listed = node_count;

    std::deque<support::fault_proxy> routes{};
    support::route_table* routes_to_deployment = nullptr;
    std::unique_ptr<support::process> process{};
    std::thread reader{};
};

struct stage_settings {
    std::filesystem::path worker_program;
    std::uint64_t seed;
    std::chrono::milliseconds max_ttl;
    bool quick;
    bool restart_guard = true;

    /// One of those that worker.cpp lists.
    std::string workload = "lease";

    /// What follows each address.
    std::string parameters{};
};

/// One scenario's workers and history.
class stage {
public:
    stage(chaos::servers& all, stage_settings given);
    stage(const stage&) = delete;
    stage& operator=(const stage&) = delete;
    ~stage();

    /// Its routes exist, and can be broken, before it is started.
    actor& add_actor();
    void start(actor& who);
    static void kill(actor& who);

    /// Lets it release and exit.
    void stop(actor& who);

    /// Starts three workers, and waits for the first lease.
    void start_usual_actors();

    /// Waits for a new lease, and returns its holder.
    actor& next_holder();

    /// Runs `during`, and records that time as a fault.
    void fault(const std::string& what, const std::function<void()>& during);

    /// Requires a new lease within `patience`, counted from before `first` is done, and waits for
    /// it. Returns its holder's name, if any.
    std::string
    demand_grant(const std::string& occasion, const std::function<void()>& first = [] {});

    /// Time for a dead connection, the longest back-off, the restart guard and a stale key.
    [[nodiscard]] checker::time patience() const;

    /// Which in a cluster has the name that the workers lock.
    [[nodiscard]] std::size_t hash_slot() const;

    /// For a scenario that did not show what it is there to show.
    void complain(const std::string& text);

    /// Lets the workers release and exit, and looks for keys.
    checker::history finish();

    chaos::servers& servers;

    /// If set before any actor is added, the workers use this instead of the servers.
    std::optional<support::deployment> deployed;

    stage_settings settings;
    support::dice dice;
    recorder log;
    std::deque<actor> actors;

    /// Puts the servers in order for the next scenario, once the workers have gone.
    std::function<void()> clean_up = [] {};

private:
    /// The name of whoever got a lease after `since`, or nothing if `patience` ran out.
    std::string await_grant(checker::time since);
    std::vector<std::string> keys_on_nodes() const;

    /// So that no scenario finds another's counters.
    std::string key_prefix_;
};

} // namespace redlock::chaos
