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

    /// Whether what it leaves running may go on, if it succeeds.
    bool keeps_background = false;
};

/// Exits as `execute` would if there is plainly no such program.
void require_program(const std::string& name);

/// The arguments of `execvpe`, made ready so that a child of `vfork` needs no memory.
class executable {
public:
    explicit executable(const command_line& command);
    executable(const executable&) = delete;
    executable& operator=(const executable&) = delete;
    ~executable() = default;

    /// Returns only on failure, with `errno`.
    [[nodiscard]] int replace_process() const noexcept;

private:
    ::sigset_t signal_mask_;
    std::vector<std::string> words_;
    std::vector<std::string> variables_;
    std::vector<char*> word_pointers_;
    std::vector<char*> variable_pointers_;
};

/// Says why, and returns the exit status that a shell would give.
int explain_failed_start(const std::string& program, int cause);

/// Replaces this process, or exits as a shell would.
[[noreturn]] void execute(const command_line& command);

} // namespace redlock::cli
