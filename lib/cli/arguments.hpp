#pragma once

#include <redlock/options.hpp>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace redlock::cli {

/// Says what is wrong and how to put it right, on one line.
class usage_error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class verb : std::uint8_t { run, cron, status, list, watch, history, break_lock, doctor };

struct arguments {
    cli::verb verb = verb::run;
    client_options client{};
    std::string name{}; ///< For `list` and `watch`, the pattern.
    std::vector<std::string> command{};

    std::optional<interval> wait{};
    std::optional<interval> at_least{};
    std::optional<interval> max_hold{};
    std::optional<int> busy_status{};
    bool shared = false;
    bool quiet = false;
    bool keeps_background = false;
    std::optional<std::size_t> slots{};

    std::string expression{};
    std::optional<std::string> time_zone{};
    std::optional<interval> max_delay{};
    unsigned attempts = 1;
    interval grace = std::chrono::seconds{25};

    bool json = false;
    break_options breaking{};
};

/// Returns nothing after printing the help or the version. Throws `usage_error`.
std::optional<arguments> parse_arguments(const std::vector<std::string>& words);

} // namespace redlock::cli
