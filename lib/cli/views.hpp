#pragma once

// Reports and nodes, as text for people and as JSON for programs. Each ends with a newline.

#include <redlock/history.hpp>
#include <redlock/report.hpp>

#include <optional>
#include <string>
#include <vector>

namespace redlock::cli {

/// What `status` shows, and `list` does not.
struct lock_details {
    std::vector<report> slots{};
    std::vector<holder> waiters{};
    std::optional<past_run> last_run{};
};

std::string lock_as_text(const report& seen, const lock_details& more = {});
std::string lock_as_json(const report& seen, const lock_details& more = {});

/// One line, which says how the lock is now.
std::string change_as_text(const report& seen);
std::string change_as_json(const report& seen);

std::string nodes_as_text(const std::vector<node_health>& nodes);
std::string nodes_as_json(const std::vector<node_health>& nodes);

} // namespace redlock::cli
