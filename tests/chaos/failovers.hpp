#pragma once

#include "chaos/scenarios.hpp"

#include <vector>

namespace redlock::chaos {

/// On a master with replicas, on Sentinel and on a cluster. These always run as local processes.
std::vector<scenario> failover_scenarios();

} // namespace redlock::chaos
