#pragma once

// This process's relatives, from /proc.

#include <vector>

#include <sys/types.h>

namespace redlock::cli {

/// Includes orphaned descendants only if this process is a subreaper.
std::vector<::pid_t> descendants();

/// Returns once none is left but those that are, or descend from, `spared`.
void kill_descendants(const std::vector<::pid_t>& spared = {});

std::vector<::pid_t> ancestors();

} // namespace redlock::cli
