#pragma once

// How a command learns of its lock, and a nested run that it is inside one.
//
// Each enclosing run has a word, LOCK:PID:FENCE:MODE. LOCK is a hash of the nodes, the prefix and
// the name, PID is that of its guardian, and MODE is s for shared or x. REDLOCK_HELD has these
// words.
//
// The environment may be cleared, and the nodes spelled otherwise. So a guardian also keeps two
// memfds open, which a nested run finds through /proc. One is named after the guardian's word, and
// the other after the same word with a hash of the lease's value as LOCK.

#include "cli/arguments.hpp"
#include "cli/command_line.hpp"

#include <redlock/report.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace redlock::cli {

class nesting {
public:
    explicit nesting(const arguments& given);

    /// The fence of the run that holds this lock and supervises this process, if there is one.
    /// Throws `usage_error` if the enclosing run shares the lock, and this one wants it alone.
    [[nodiscard]] std::optional<std::uint64_t> enclosing_fence() const;

    /// The same, for when the nodes have refused the lock.
    [[nodiscard]] std::optional<std::uint64_t> enclosing_fence(const report& refusal) const;

    [[nodiscard]] std::map<std::string, std::string> environment(std::uint64_t fence) const;

    /// In the guardian, before it starts the command.
    void announce(const std::string& value, std::uint64_t fence, command_line& command) const;

private:
    [[nodiscard]] std::optional<std::uint64_t> find(const std::string& words,
                                                    std::size_t wanted) const;

    std::string name_;
    bool shared_;
    std::size_t lock_;
    std::string enclosing_;
};

} // namespace redlock::cli
