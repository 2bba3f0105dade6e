#pragma once

// How a command learns of its lock, and a nested run that it is inside one.
//
// REDLOCK_HELD has a word for each enclosing run: LOCK:PID:FENCE:MODE. LOCK is a hash of the
// nodes, the prefix and the name, and MODE is s for shared or x.

#include "cli/arguments.hpp"

#include <redlock/report.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <vector>

namespace redlock::cli {

class nesting {
public:
    explicit nesting(const arguments& given);

    /// The fence of the run that holds this lock and supervises this process, if there is one.
    /// Throws `usage_error` if that shares the lock, and this run wants it alone.
    [[nodiscard]] std::optional<std::uint64_t> enclosing_fence() const;

    [[nodiscard]] std::map<std::string, std::string> environment(std::uint64_t fence) const;

private:
    std::string name_;
    bool shared_;
    std::size_t lock_;
    std::string enclosing_;
};

} // namespace redlock::cli
