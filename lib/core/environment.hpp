#pragma once

#include "core/random_source.hpp"
#include "core/settings.hpp"
#include "core/time.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace redlock::core {

/// A line for the log. The driver writes it, because writing is I/O.
struct notice {
    enum class severity : std::uint8_t { debug, info, warning };

    severity level;
    std::string text;
};

/// All that the core knows of the world apart from the nodes' bytes.
struct environment {
    core::settings settings;
    random_source random;
    instant now;
    std::vector<notice> notices{};

    /// Where nodes tell this client of its grants. Empty until its first wait.
    std::string channel{};
};

} // namespace redlock::core
