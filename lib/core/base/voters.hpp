#pragma once

// All of the quorum arithmetic.

#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

namespace redlock::core {

enum class verdict : std::uint8_t { pending, won, lost };

/// At most one value for each node.
template <class Value>
using per_node = boost::container::static_vector<Value, max_nodes>;

/// The configured nodes, never the reachable ones: any two quorums must share a node.
class voters {
public:
    explicit constexpr voters(std::size_t nodes) noexcept
        : size_{static_cast<std::uint8_t>(nodes)} {}

    [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }
    [[nodiscard]] constexpr std::size_t quorum() const noexcept { return (size() / 2) + 1; }

    [[nodiscard]] constexpr bool is_quorum(std::size_t nodes) const noexcept {
        return nodes >= quorum();
    }

    /// Whether a quorum is impossible without this many of the nodes.
    [[nodiscard]] constexpr bool blocks_quorum(std::size_t nodes) const noexcept {
        return !is_quorum(size() - nodes);
    }

    [[nodiscard]] constexpr verdict tally(std::size_t in_favour,
                                          std::size_t against) const noexcept {
        if (is_quorum(in_favour))
            return verdict::won;
        return blocks_quorum(against) ? verdict::lost : verdict::pending;
    }

    /// The value that completes a quorum, when the values are taken in this order. So by default
    /// it is the quorum-th largest. Nothing if there are too few.
    template <class Value, class Order = std::greater<>>
    [[nodiscard]] std::optional<Value> completing(per_node<Value> values, Order order = {}) const {
        if (!is_quorum(values.size()))
            return std::nullopt;
        const auto last = values.begin() + static_cast<std::ptrdiff_t>(quorum() - 1);
        std::nth_element(values.begin(), last, values.end(), order);
        return *last;
    }

private:
    std::uint8_t size_;
};

/// Each node's answer to one request.
class answers {
public:
    explicit answers(std::size_t nodes) noexcept : voters_{nodes} {}

    answer& operator[](std::size_t node) noexcept { return by_node_.at(node); }
    answer operator[](std::size_t node) const noexcept { return by_node_.at(node); }
    [[nodiscard]] std::size_t size() const noexcept { return voters_.size(); }

    /// How many nodes gave any of these answers.
    template <class... Answers>
    [[nodiscard]] std::size_t count(Answers... wanted) const noexcept {
        std::size_t total = 0;
        for (std::size_t node = 0; node != size(); ++node)
            total += ((by_node_.at(node) == wanted) || ...) ? 1U : 0U;
        return total;
    }

    template <class... Answers>
    [[nodiscard]] bool has_quorum(Answers... wanted) const noexcept {
        return voters_.is_quorum(count(wanted...));
    }

    /// Whether every quorum has a node that gave one of these answers.
    template <class... Answers>
    [[nodiscard]] bool blocked_by(Answers... unwanted) const noexcept {
        return voters_.blocks_quorum(count(unwanted...));
    }

    [[nodiscard]] verdict tally() const noexcept {
        const std::size_t in_favour = count(answer::granted);
        return voters_.tally(in_favour, size() - in_favour - count(answer::pending));
    }

private:
    std::array<answer, max_nodes> by_node_{};
    voters voters_;
};

} // namespace redlock::core
