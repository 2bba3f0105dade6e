#include "cli/diagnostics.hpp"

#include <redlock/error.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <spdlog/fmt/fmt.h>

#include <utility>

#include <unistd.h>

namespace redlock::cli {

int exit_status_for(error_code code) {
    if (!code)
        return 0;
    if (code == errc::invalid_option || code == errc::name_conflict)
        return exit_status::usage;
    if (code == errc::misconfigured)
        return exit_status::misconfigured;
    return code == errc::busy ? exit_status::busy : exit_status::no_quorum;
}

std::string explain(report why) {
    for (const auto& [option, flag] : {std::pair{"max_ttl", "--max-ttl"},
                                       {"max_hold", "--max-hold"},
                                       {"max_delay", "--max-delay"},
                                       {"free_within", "--free-within"},
                                       {"node_timeout", "--node-timeout"},
                                       {"key_prefix", "--prefix"}})
        boost::replace_all(why.detail, option, flag);
    if (why.code == errc::invalid_option)
        return why.detail;
    std::string text = why.message();
    if (why.code == errc::recovering)
        boost::replace_last(text, "restart_guard = false", "--no-restart-guard");
    if (why.code == errc::name_conflict)
        boost::replace_last(text, "or a key_prefix", "or a --prefix");
    return text;
}

/// One write and no stream, so that it is whole among other output, and safe after a fork.
void say(std::string_view line) {
    const std::string whole = fmt::format("redlock: {}\n", line);
    [[maybe_unused]] const ::ssize_t written = ::write(STDERR_FILENO, whole.data(), whole.size());
}

} // namespace redlock::cli
