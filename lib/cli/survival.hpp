#pragma once

#include <redlock/report.hpp>

#include <span>
#include <string>

namespace redlock::cli {

[[nodiscard]] bool is_cluster(std::span<const node_health> nodes);

/// In a sentence or two, which faults these nodes survive, and what a failover costs.
[[nodiscard]] std::string what_it_survives(std::span<const node_health> nodes);

} // namespace redlock::cli
