#pragma once

// The process between redlock and the command. It stops the command in time whether redlock has
// lost the lock, is frozen or is dead.

#include "cli/command_line.hpp"
#include "cli/posix.hpp"
#include "cli/signals.hpp"

#include <chrono>

namespace redlock::cli {

/// Since boot, on the clock that validity is measured on.
using uptime = std::chrono::nanoseconds;
uptime uptime_now() noexcept;

/// From redlock to the guardian. Each replaces the times of the one before.
struct order {
    uptime terminate_at;
    uptime kill_at;
    caught_signal signal; ///< To pass on, unless it is zero.
};

/// The guardian's one answer, once nothing of the command is left. It writes nothing else, since
/// a full pipe could keep it from its job.
struct ending {
    int status = 0;
    int system_error = 0;
    int start_error = 0;
    bool stopped = false; ///< The lock's end cut the command short.
    bool left_processes = false;
};

/// In the forked process. `orders` is a SOCK_SEQPACKET socket.
[[noreturn]] void guard(const command_line& command, const descriptor& orders,
                        order first) noexcept;

} // namespace redlock::cli
