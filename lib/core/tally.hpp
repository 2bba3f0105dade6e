#pragma once

#include <cstddef>
#include <cstdint>

namespace redlock::core {

enum class verdict : std::uint8_t { pending, won, lost };

/// Of the configured nodes, never of the reachable ones: any two quorums must share a node.
constexpr std::size_t quorum(std::size_t nodes) noexcept {
    return (nodes / 2) + 1;
}

/// Whether a quorum is impossible without `excluded` of the nodes.
constexpr bool blocks_quorum(std::size_t nodes, std::size_t excluded) noexcept {
    return nodes - excluded < quorum(nodes);
}

constexpr verdict tally(std::size_t nodes, std::size_t in_favour, std::size_t against) noexcept {
    if (in_favour >= quorum(nodes))
        return verdict::won;
    return blocks_quorum(nodes, against) ? verdict::lost : verdict::pending;
}

} // namespace redlock::core
