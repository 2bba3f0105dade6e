#include "cli/nesting.hpp"

#include "cli/process_tree.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <cstdlib>
#include <set>
#include <sstream>

#include <unistd.h>

namespace redlock::cli {

nesting::nesting(const arguments& given) : name_{given.name}, shared_{given.shared} {
    std::set<std::string> addresses;
    for (const std::string& node : given.client.nodes)
        addresses.insert(node_label(node));
    lock_ = std::hash<std::string>{}(fmt::format("{} {}{}{}", addresses, given.client.key_prefix,
                                                 name_, given.slots ? slot_infix : ""));
    if (const char* held = std::getenv("REDLOCK_HELD")) // NOLINT(concurrency-mt-unsafe): never set.
        enclosing_ = held;
}

std::optional<std::uint64_t> nesting::enclosing_fence() const {
    std::istringstream words{enclosing_};
    std::size_t lock = 0;
    ::pid_t holder = 0;
    std::uint64_t fence = 0;
    // The variable alone proves nothing: at(1) and tmux carry it out of the run.
    char mode = 0;
    for (char colon = 0; words >> lock >> colon >> holder >> colon >> fence >> colon >> mode;) {
        if (lock != lock_ || !is_ancestor(holder))
            continue;
        if (mode == 's' && !shared_)
            throw usage_error{"an enclosing run shares this lock, so this one would wait for ever; "
                              "drop --shared there"};
        return fence;
    }
    return std::nullopt;
}

std::map<std::string, std::string> nesting::environment(std::uint64_t fence) const {
    std::map<std::string, std::string> added{{"REDLOCK_NAME", name_},
                                             {"REDLOCK_FENCE", std::to_string(fence)}};
    if (!enclosing_fence())
        added["REDLOCK_HELD"] = fmt::format("{}:{}:{}:{} {}", lock_, ::getpid(), fence,
                                            shared_ ? 's' : 'x', enclosing_);
    return added;
}

} // namespace redlock::cli
