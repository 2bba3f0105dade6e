#include "cli/process_tree.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace redlock::cli {
namespace {

/// Zero if the process is gone.
::pid_t parent_of(::pid_t process) {
    std::string stat;
    std::getline(std::ifstream{fmt::format("/proc/{}/stat", process)}, stat, '\0');
    // The state and the parent follow the program's name, which can contain anything.
    char state = 0;
    ::pid_t parent = 0;
    std::istringstream{stat.substr(stat.rfind(')') + 1)} >> state >> parent;
    return parent;
}

std::vector<::pid_t> descendants_except(const std::vector<::pid_t>& spared) {
    ::siginfo_t any{};
    if (::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0)
        return {}; // No children, so the usual run never reads /proc.

    std::multimap<::pid_t, ::pid_t> children;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
        const std::string name = entry.path().filename();
        ::pid_t process = 0;
        std::from_chars(name.data(), name.data() + name.size(), process);
        if (process != 0 && std::ranges::count(spared, process) == 0)
            children.emplace(parent_of(process), process);
    }
    std::vector<::pid_t> family{::getpid()};
    for (std::size_t next = 0; next != family.size(); ++next) {
        while (const auto child = children.extract(family[next]))
            family.push_back(child.mapped());
    }
    family.erase(family.begin());
    return family;
}

} // namespace

std::vector<::pid_t> descendants() {
    return descendants_except({});
}

void kill_descendants(const std::vector<::pid_t>& spared) {
    for (auto left = descendants_except(spared); !left.empty(); left = descendants_except(spared)) {
        for (const ::pid_t process : left)
            ::kill(process, SIGKILL);
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
        for (const ::pid_t process : left)
            ::waitpid(process, nullptr, WNOHANG);
    }
}

std::vector<::pid_t> ancestors() {
    std::vector<::pid_t> all;
    for (::pid_t next = ::getppid(); next != 0; next = parent_of(next))
        all.push_back(next);
    return all;
}

} // namespace redlock::cli
