#pragma once

#include "core/base/settings.hpp"
#include "core/base/time.hpp"
#include "core/nodes/fault.hpp"

#include <redlock/report.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace redlock::core {

/// How long a witness's word counts, from when it was asked. All clients must use the same value.
inline constexpr duration word_lasts = std::chrono::seconds{3};

/// A witness's latest word that a server is the master.
struct naming {
    std::string witness;

    /// Stays the same for as long as the witness names no other master.
    std::string token;
    time_point asked_at;
};

/// What the Sentinels, or the nodes of a cluster, say of one master.
struct finding {
    std::optional<node_address> master{};

    /// Why there is no master. Unset while that may yet be learned.
    std::optional<fault> problem{};

    std::vector<naming> namings{};

    // How many witnesses there are, and how many of them name this master or may be about to.
    std::size_t witnesses = 0;
    std::size_t hopeful = 0;

    // The largest number of Sentinels that any of them has lately reported, and how many Sentinels
    // have lately answered.
    std::size_t reported_sentinels = 0;
    std::size_t agreeing = 0;

    std::vector<witness_health> health{};
};

} // namespace redlock::core
