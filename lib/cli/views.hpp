#pragma once

// Reports and nodes, as text for people and as JSON for programs. Each ends with a newline.

#include <redlock/report.hpp>

#include <span>
#include <string>
#include <vector>

namespace redlock::cli {

std::string lock_as_text(const report& seen, std::span<const report> slots = {});
std::string lock_as_json(const report& seen, std::span<const report> slots = {});

std::string nodes_as_text(const std::vector<node_health>& nodes);
std::string nodes_as_json(const std::vector<node_health>& nodes);

} // namespace redlock::cli
