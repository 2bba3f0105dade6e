#pragma once

// From nodes' answers to an error code and a report.

#include "core/base/round.hpp"
#include "core/nodes/node_set.hpp"

#include <redlock/error.hpp>
#include <redlock/report.hpp>

#include <optional>

namespace redlock::core {

/// What rules out a quorum of working, voting nodes, if anything. Nodes that are yet to answer
/// get the benefit of the doubt.
std::optional<errc> obstacle(const answers& given);

/// Whether an obstacle is one that waiting cannot remove.
inline bool is_permanent(error_code cause) noexcept {
    return cause == errc::misconfigured || cause == errc::name_conflict;
}

/// Whether the answers yet to come could make the obstacle one that waiting cannot remove.
bool may_prove_permanent(const answers& given);

/// Why a swap got no quorum.
errc swap_failure(const answers& given);

/// The nodes' states, as the answers that they would give to an acquire of a free lock.
answers current_answers(const node_set& nodes);

/// What rules out a quorum until some node changes its state, if anything.
inline std::optional<errc> outage_of(const node_set& nodes) {
    return obstacle(current_answers(nodes));
}

report describe(const node_set& nodes, const answers& given, error_code code);
report describe(const node_set& nodes, const round& asked, error_code code);

/// Readers count as one, and so do the holders of slots, since each node shows only one of them.
bool same_holder(const holder& one, const holder& other) noexcept;

/// Whether the holder may not be using the lock, and would give it up if it were recalled.
bool may_linger(const holder& seen) noexcept;

/// Whether a report shows its holder on a quorum of the nodes.
bool holder_has_quorum(const report& seen);

} // namespace redlock::core
