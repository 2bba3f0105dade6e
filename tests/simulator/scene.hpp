#pragma once

#include "checker/history.hpp"
#include "sim/world.hpp"
#include "support/dice.hpp"

#include <redlock/options.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace redlock::sim {

/// The shape of one run, all drawn from its seed, and its record.
struct scene {
    scene(std::uint64_t seed, bool restart_guard);

    /// With a clock that drifts as far as the options allow, and routes of differing lengths.
    client& new_client();

    time usual_latency();

    support::dice dice;
    world all;
    time max_ttl;
    time node_timeout;
    client_options options;
    std::vector<std::string> names;
    bool has_readers = dice.one_in(3);

    /// If not zero, the name "pool" is a semaphore.
    std::size_t slots = 0;
    checker::history record{};

    /// The latest export of each name. Any worker may try to adopt it, however stale it is.
    std::map<std::string, std::string> exports;

    /// Set for the liveness phase: workers wait for their locks and hold them briefly.
    bool calm = false;

    /// Set at the end: workers release and close.
    bool over = false;

private:
    std::int64_t drift();

    time longest_latency_;
};

} // namespace redlock::sim
