#pragma once

// How a command learns of its lock, and a nested run that it is inside one.
//
// REDLOCK_HELD has a word for each enclosing run: LOCK:PID:FENCE. LOCK is a hash of the nodes, the
// prefix and the name.

#include <redlock/report.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::cli {

class nesting {
public:
    nesting(const std::vector<node_health>& nodes, std::string_view prefix, std::string name);

    /// The fence of the run that holds this lock and supervises this process, if there is one.
    [[nodiscard]] std::optional<std::uint64_t> enclosing_fence() const;

    [[nodiscard]] std::map<std::string, std::string> environment(std::uint64_t fence) const;

private:
    std::string name_;
    std::size_t lock_;
    std::string enclosing_;
};

} // namespace redlock::cli
