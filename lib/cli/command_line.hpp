#pragma once

#include <csignal>
#include <map>
#include <string>
#include <vector>

namespace redlock::cli {

struct command_line {
    std::vector<std::string> words;
    std::map<std::string, std::string> environment;
    ::sigset_t signal_mask;
};

/// Exits as `execute` would if there is plainly no such program.
void require_program(const std::string& name);

/// Replaces this process, or exits as a shell would.
[[noreturn]] void execute(const command_line& command);

} // namespace redlock::cli
