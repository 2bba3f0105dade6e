#pragma once

#include "cli/arguments.hpp"
#include "cli/command_line.hpp"
#include "cli/nesting.hpp"
#include "cli/signals.hpp"

#include <redlock/lease.hpp>

namespace redlock::cli {

/// Runs a command under a lease, and returns once nothing of it is left but what may stay. The
/// result is its exit status, or says why it was stopped.
///
/// With `cron`, the first TERM only starts its grace, and is not passed on.
int supervise(command_line command, const lease& held, const signal_relay& signals,
              const nesting& nest, const arguments& given);

} // namespace redlock::cli
