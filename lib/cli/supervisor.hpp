#pragma once

#include "cli/guardian.hpp"
#include "cli/signals.hpp"

#include <redlock/lease.hpp>

namespace redlock::cli {

/// Runs a command for as long as the lease is valid, and returns the exit status for it once the
/// command and all its descendants have ended.
int supervise(const command_line& command, const lease& held, const signal_relay& signals);

} // namespace redlock::cli
