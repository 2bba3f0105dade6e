#pragma once

#include "core/base/random_source.hpp"
#include "core/base/settings.hpp"
#include "core/base/time.hpp"

#include <redlock/statistics.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace redlock::core {

/// A line for the log. The driver writes it, because writing is I/O.
struct log_line {
    enum class severity : std::uint8_t { debug, info, warning };

    severity level;
    std::string text;
};

/// All that the core knows of the world apart from the nodes' bytes.
struct environment {
    core::settings settings;
    random_source random;
    instant now;
    std::vector<log_line> log{};

    /// How jobs' ticks have ended since the driver last took these counts.
    std::optional<tick_counts> ticks{};
};

} // namespace redlock::core
