#pragma once

#include "checker/history.hpp"

#include <cstdint>

namespace redlock::sim {

/// One whole run: faults, then calm. The same arguments always give the same history.
checker::history simulate(std::uint64_t seed, bool restart_guard = true);

/// The same on one master that fails over, behind a plain address, Sentinels or a cluster.
checker::history simulate_failovers(std::uint64_t seed, bool restart_guard = true);

/// Three instances of a scheduled job instead.
checker::history simulate_job(std::uint64_t seed);

} // namespace redlock::sim
