#pragma once

// Each of these injects one fault, heals it, and demands the grants that the promise calls for.

#include "chaos/stage.hpp"

#include <cstddef>

namespace redlock::chaos {

/// `extent` is how many nodes it hits, where that applies.
using fault_kind = void(stage& on, std::size_t extent);

fault_kind kill_nodes;
fault_kind restart_empty;
fault_kind restart_from_snapshot;
fault_kind roll_through_restarts;
fault_kind pause_nodes;
fault_kind flush_nodes;
fault_kind evict_keys; ///< After `allow_eviction`.
fault_kind fail_over;
fault_kind step_node_clocks;

fault_kind disconnect_nodes;
fault_kind partition;
fault_kind lose_one_way;
fault_kind delay_past_lease;
fault_kind reset_connections;

fault_kind kill_holder;
fault_kind pause_holder;
fault_kind step_wall_clock;

/// Which also puts their clocks right.
void restart_all(stage& on);

void allow_eviction(stage& on, bool allowed);

} // namespace redlock::chaos
