#pragma once

// The process between redlock and the command. It stops the command in time whether redlock has
// lost the lock, is frozen or is dead.

#include "cli/posix.hpp"

#include <chrono>
#include <csignal>
#include <map>
#include <string>
#include <vector>

namespace redlock::cli {

/// Since boot, on the clock that validity is measured on.
using uptime = std::chrono::nanoseconds;
uptime uptime_now() noexcept;

struct command_line {
    std::vector<std::string> words;
    std::map<std::string, std::string> environment;
    ::sigset_t signal_mask;
};

/// From redlock to the guardian. Each replaces the times of the one before.
struct order {
    uptime terminate_at;
    uptime kill_at;
    int signal; ///< To pass on, or zero.
};

/// The guardian's one answer, once nothing of the command is left.
struct ending {
    int status;
    int stopped; ///< Not zero if the lock's end cut the command short.
};

/// In the forked process. `orders` is a SOCK_SEQPACKET socket.
[[noreturn]] void guard(const command_line& command, const descriptor& orders,
                        order first) noexcept;

/// Replaces this process, or exits as a shell would.
[[noreturn]] void execute(const command_line& command);

} // namespace redlock::cli
