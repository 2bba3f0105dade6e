#pragma once

// How the command ends, and what it says on standard error.

#include <redlock/report.hpp>

#include <string>
#include <string_view>

namespace redlock::cli {

/// Those from 64 to 78 are from sysexits.h.
namespace exit_status {
inline constexpr int degraded = 1; ///< From doctor: a quorum votes, but not every node.
inline constexpr int usage = 64;
inline constexpr int no_quorum = 69;
inline constexpr int system_failure = 71;
inline constexpr int busy = 75;
inline constexpr int lost = 76;
inline constexpr int misconfigured = 78;
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;
inline constexpr int signalled = 128;
} // namespace exit_status

int exit_status_for(error_code code);

/// A report's message, with the library's options named as the command's flags.
std::string explain(report why);

void say(std::string_view line);

} // namespace redlock::cli
