#pragma once

#include "core/base/round.hpp"
#include "core/base/time.hpp"
#include "core/base/voters.hpp"

#include <cstdint>
#include <memory>

namespace redlock::core {

/// A claim that a quorum has voted for.
struct grant {
    std::shared_ptr<core::claim> claim{};
    core::answers votes{0};
    time_point started{};
    time_point valid_until{};
    std::uint64_t fence = 0;

    /// Whether the grant came by hand-off, and may last for less than the ttl that was asked for.
    bool is_short = false;

    /// How many fences after its own the nodes have set aside for it.
    std::uint16_t spare_fences = 0;
};

} // namespace redlock::core
