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

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
    std::vector<std::string> all;
    for (char* const* next = ::environ; *next != nullptr; ++next) {
        if (const std::string variable = *next;
            !added.contains(variable.substr(0, variable.find('='))))
            all.push_back(variable);
    }
    for (const auto& [name, value] : added)
        all.push_back(fmt::format("{}={}", name, value));
    return all;
}

} // namespace

executable::executable(const command_line& command)
    : signal_mask_{command.signal_mask},
      words_{command.words},
      variables_{environment_with(command.environment)},
      word_pointers_{pointers_to(words_)},
      variable_pointers_{pointers_to(variables_)} {}

int executable::replace_process() const noexcept {
    ::pthread_sigmask(SIG_SETMASK, &signal_mask_, nullptr);
    ::execvpe(word_pointers_.front(), word_pointers_.data(), variable_pointers_.data());
    return errno;
}

int explain_failed_start(const std::string& program, int cause) {
    const bool is_shell_line = cause == ENOENT && program.find(' ') != std::string::npos;
    say(fmt::format("cannot run {:?}: {}{}", program, std::generic_category().message(cause),
                    is_shell_line ? "; for a line of shell, write -- sh -c '...'" : ""));
    return cause == ENOENT ? exit_status::not_found : exit_status::cannot_execute;
}

void require_program(const std::string& name) {
    const char* path = std::getenv("PATH"); // NOLINT(concurrency-mt-unsafe): never set here.
    if (name.find('/') != std::string::npos) {
        if (::access(name.c_str(), X_OK) != 0)
            ::_exit(explain_failed_start(name, errno));
    } else if (path != nullptr) {
        std::vector<std::string> folders;
        boost::split(folders, path, [](char each) { return each == ':'; });
        const auto has_it = [&](const std::filesystem::path& folder) {
            return ::access((folder / name).c_str(), X_OK) == 0;
        };
        if (std::ranges::none_of(folders, has_it))
            ::_exit(explain_failed_start(name, ENOENT));
    }
}

void execute(const command_line& command) {
    ::_exit(explain_failed_start(command.words.front(), executable{command}.replace_process()));
}

} // namespace redlock::cli
