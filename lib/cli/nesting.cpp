#include "cli/nesting.hpp"

#include "cli/process_tree.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

#include <sys/mman.h>
#include <unistd.h>

namespace redlock::cli {
namespace {

constexpr std::string_view descriptor_name = "redlock-held=";

std::string words_of_ancestors() {
    std::string words;
    for (const ::pid_t process : ancestors()) {
        std::error_code unreadable;
        for (std::filesystem::directory_iterator next{fmt::format("/proc/{}/fd", process),
                                                      unreadable};
             next != std::filesystem::directory_iterator{}; next.increment(unreadable)) {
            const std::string target = std::filesystem::read_symlink(*next, unreadable);
            if (target.starts_with(fmt::format("/memfd:{}", descriptor_name))) {
                const std::size_t start = target.find('=') + 1;
                words += target.substr(start, target.find(' ') - start) + ' ';
            }
        }
    }
    return words;
}

} // namespace

nesting::nesting(const arguments& given) : name_{given.name}, shared_{given.shared} {
    std::set<std::string> addresses;
    for (const std::string& node : given.client.nodes)
        addresses.insert(node_label(node));
    lock_ = std::hash<std::string>{}(fmt::format("{} {}{}{}", addresses, given.client.key_prefix,
                                                 name_, given.slots ? slot_infix : ""));
    if (const char* held = std::getenv("REDLOCK_HELD")) // NOLINT(concurrency-mt-unsafe): never set.
        enclosing_ = held;
}

std::optional<std::uint64_t> nesting::find(const std::string& words, std::size_t wanted) const {
    std::istringstream stream{words};
    std::size_t lock = 0;
    ::pid_t holder = 0;
    std::uint64_t fence = 0;
    // A word alone proves nothing: at(1) and tmux carry the variable out of the run.
    char mode = 0;
    for (char colon = 0; stream >> lock >> colon >> holder >> colon >> fence >> colon >> mode;) {
        if (lock != wanted || std::ranges::count(ancestors(), holder) == 0)
            continue;
        if (mode == 's' && !shared_)
            throw usage_error{"an enclosing run shares this lock, so this one would wait for ever; "
                              "drop --shared there"};
        return fence;
    }
    return std::nullopt;
}

std::optional<std::uint64_t> nesting::enclosing_fence() const {
    return find(enclosing_, lock_);
}

std::optional<std::uint64_t> nesting::enclosing_fence(const report& refusal) const {
    const std::string words = words_of_ancestors();
    std::optional<std::uint64_t> fence = find(words, lock_);
    if (!fence && refusal.holder)
        fence = find(words, std::hash<std::string>{}(refusal.holder->value));
    return fence;
}

std::map<std::string, std::string> nesting::environment(std::uint64_t fence) const {
    return {{"REDLOCK_NAME", name_}, {"REDLOCK_FENCE", std::to_string(fence)}};
}

void nesting::announce(const std::string& value, std::uint64_t fence, command_line& command) const {
    const std::string rest = fmt::format("{}:{}:{}", ::getpid(), fence, shared_ ? 's' : 'x');
    command.environment["REDLOCK_HELD"] = fmt::format("{}:{} {}", lock_, rest, enclosing_);
    for (const std::size_t lock : {lock_, std::hash<std::string>{}(value)})
        ::memfd_create(fmt::format("{}{}:{}", descriptor_name, lock, rest).c_str(), MFD_CLOEXEC);
}

} // namespace redlock::cli
