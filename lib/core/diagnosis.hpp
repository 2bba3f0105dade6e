#pragma once

// From nodes' answers to an error code and a report.

#include "core/context.hpp"
#include "core/round.hpp"

#include <redlock/error.hpp>
#include <redlock/report.hpp>

#include <optional>

namespace redlock::core {

/// What rules out a quorum of working, voting nodes, if anything. Nodes that are yet to answer
/// get the benefit of the doubt.
std::optional<errc> obstacle(const answers& given);

/// Whether waiting cannot remove it.
inline bool is_permanent(std::optional<errc> cause) noexcept {
    return cause == errc::misconfigured || cause == errc::name_conflict;
}

/// Whether the answers yet to come could make the obstacle one that waiting cannot remove.
bool may_prove_permanent(const answers& given);

/// Why a swap got no quorum.
errc swap_failure(const answers& given);

/// The nodes' states, as the answers that they would give to an acquire of a free lock.
answers current_answers(const cluster& nodes);

/// A value names the address that faces the nodes, which the first connection reveals.
bool awaits_own_address(const context& shared);

report describe(const context& shared, const answers& given, error_code code);
report describe(const context& shared, const round& asked, error_code code);

/// Readers count as one, since each node shows only one of them.
bool same_holder(const holder& one, const holder& other) noexcept;

/// On how many nodes a report shows its holder.
std::size_t sightings(const report& seen);

} // namespace redlock::core
