#pragma once

#include "checker/history.hpp"
#include "simulator/scene.hpp"

#include <cstdint>
#include <span>
#include <string_view>

namespace redlock::sim {

/// A family of runs. The same seed always gives the same history.
struct scenario {
    std::string_view name;
    int share; ///< Of the time of a timed run.
    checker::history (*simulate)(std::uint64_t seed);
};

std::span<const scenario> scenarios();

/// Workers that use the whole API: first under faults, and then in calm.
checker::history simulate_workers(std::uint64_t seed, pace chosen, bool restart_guard = true);

/// The same on one master that fails over, behind a plain address, Sentinels or a cluster.
checker::history simulate_failovers(std::uint64_t seed);

// In these, rivals look for any moment at which a name could be granted twice.
checker::history simulate_two_masters(std::uint64_t seed);
checker::history simulate_terms(std::uint64_t seed);
checker::history simulate_forgetting(std::uint64_t seed);

/// Three instances of a scheduled job.
checker::history simulate_job(std::uint64_t seed);

/// Records that must survive restarts, and stay away once they are broken.
checker::history simulate_records(std::uint64_t seed);

} // namespace redlock::sim
