#pragma once

// Each of these connects, runs one round, and throws if a lock is refused.

#include "measurement.hpp"
#include "support/redis_server.hpp"

#include <filesystem>
#include <string>
#include <vector>

namespace redlock::bench {

/// The public coroutine API with default options. Waits until every node votes.
figures run_library(const support::redis_cluster& nodes, const workload& load);

/// The least that a Redlock client can do: no timeouts, validity, renewal or restart guard.
figures run_floor(const support::redis_cluster& nodes, const workload& load);

/// `set_up` is flags for the Go program in redsync/.
figures run_redsync(const std::filesystem::path& driver, const support::words& set_up,
                    const support::redis_cluster& nodes, const workload& load);

/// The set-ups that `redsync-tuned` is chosen from.
std::vector<support::words> redsync_set_ups();

} // namespace redlock::bench
