#include "cli/arguments.hpp"
#include "cli/diagnostics.hpp"
#include "cli/verbs.hpp"

#include <redlock/error.hpp>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <iostream>

#include <fcntl.h>
#include <unistd.h>

namespace redlock::cli {
namespace {

/// Opens /dev/null for each standard stream that is closed. Otherwise a socket would get that
/// descriptor, and with it whatever is written to the stream.
void reserve_standard_streams() {
    int opened = 0;
    while ((opened = ::open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && opened <= STDERR_FILENO) {
    }
    ::close(opened);
}

/// Silent until `cron` turns it up: the other subcommands say all that matters in their one line.
std::shared_ptr<spdlog::logger> new_logger() {
    auto logger = std::make_shared<spdlog::logger>(
        "redlock", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    logger->set_level(spdlog::level::off);
    return logger;
}

int dispatch(const std::vector<std::string>& words) {
    reserve_standard_streams();
    std::optional<arguments> given = parse_arguments(words);
    if (!given)
        return 0;
    given->client.logger = new_logger();
    constexpr std::array verbs{run, cron, status, list, watch, history, break_lock, doctor};
    const int result = verbs.at(static_cast<std::size_t>(given->verb))(*given);
    if (!std::cout.flush())
        throw std::runtime_error{"cannot write to standard output"};
    return result;
}

} // namespace
} // namespace redlock::cli

int main(int argc, char** argv) {
    using namespace redlock::cli;
    try {
        return dispatch({argv + 1, argv + argc});
    } catch (const usage_error& mistake) {
        say(mistake.what());
        return exit_status::usage;
    } catch (const redlock::error& failure) {
        say(explain(failure.report()));
        return exit_status_for(failure.code());
    } catch (const std::exception& failure) {
        say(failure.what());
        return exit_status::system_failure;
    }
}
