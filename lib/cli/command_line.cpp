#include "cli/command_line.hpp"

#include "cli/diagnostics.hpp"

#include <boost/algorithm/string/split.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <unistd.h>

namespace redlock::cli {
namespace {

[[noreturn]] void refuse_program(const std::string& name, int cause) {
    const bool is_shell_line = cause == ENOENT && name.find(' ') != std::string::npos;
    say(fmt::format("cannot run {:?}: {}{}", name, std::generic_category().message(cause),
                    is_shell_line ? "; for a line of shell, write -- sh -c '...'" : ""));
    ::_exit(cause == ENOENT ? exit_status::not_found : exit_status::cannot_execute);
}

} // namespace

void require_program(const std::string& name) {
    const char* path = std::getenv("PATH"); // NOLINT(concurrency-mt-unsafe): never set here.
    if (name.find('/') != std::string::npos) {
        if (::access(name.c_str(), X_OK) != 0)
            refuse_program(name, errno);
    } else if (path != nullptr) {
        std::vector<std::string> folders;
        boost::split(folders, path, [](char each) { return each == ':'; });
        const auto has_it = [&](const std::filesystem::path& folder) {
            return ::access((folder / name).c_str(), X_OK) == 0;
        };
        if (std::ranges::none_of(folders, has_it))
            refuse_program(name, ENOENT);
    }
}

void execute(const command_line& command) {
    for (const auto& [name, value] : command.environment)
        ::setenv(name.c_str(), value.c_str(), 1); // NOLINT(concurrency-mt-unsafe): the only thread.
    std::vector<std::string> words = command.words;
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    ::pthread_sigmask(SIG_SETMASK, &command.signal_mask, nullptr);
    ::execvp(pointers.front(), pointers.data());

    refuse_program(words.front(), errno);
}

} // namespace redlock::cli
