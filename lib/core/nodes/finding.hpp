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

/// For how long after it was asked for a witness's word counts. All clients must agree on it.
inline constexpr duration word_lasts = std::chrono::seconds{3};

/// A witness's latest word that a server is the master.
struct naming {
    std::string witness;

    /// The same for as long as the witness names no other.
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

    // The most Sentinels that any has lately said there are, and how many have been heard.
    std::size_t reported_sentinels = 0;
    std::size_t agreeing = 0;

    std::vector<witness_health> health{};
};

} // namespace redlock::core
