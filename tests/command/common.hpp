#pragma once

#include "support/certificates.hpp"
#include "support/printing.hpp"
#include "support/redis_server.hpp"
#include "support/wait_until.hpp"

#include <string>

namespace redlock::command {

using namespace std::literals;
using support::wait_until;

struct shell_result {
    int status;
    std::string output; ///< Both streams.
};

/// Runs shell scripts in a scratch folder, with no terminal, and `redlock` on the path.
///
/// A script also has `until_exists FILE`, `until_gone PID-FILE`, and `hold NAME [OPTIONS]`, which
/// starts a run of a command that lasts, as the job $!, and waits until the command has started.
struct scripted_shell {

    shell_result sh(const std::string& script) const;

    /// Checks that a command gives this status, and one line that mentions `cause`.
    void refuses(const std::string& script, int status, std::string_view cause) const;

    support::redis_servers nodes{3};
    support::scratch_folder folder;
};

} // namespace redlock::command
