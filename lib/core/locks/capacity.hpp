#pragma once

#include "core/base/time.hpp"
#include "core/locks/commands.hpp"

#include <algorithm>
#include <cstddef>
#include <deque>

namespace redlock::core {

/// Bounds what calls for locks ask of the nodes at once, so that the renewals and releases of held
/// leases never wait long behind them. The calls beyond that wait in the client.
struct capacity {
    static constexpr std::size_t most_attempts = 16'384;

    /// Each queued waiter costs a node four script calls a second.
    static constexpr std::size_t most_queue_places = 4096;

    std::size_t attempts = 0;
    std::deque<call_id> waiting_to_attempt{};

    std::size_t queue_places = 0;

    /// Waiters for which there was no place in the nodes' queues. They try now and then instead.
    std::size_t unqueued = 0;

    [[nodiscard]] bool can_admit() const noexcept {
        return attempts < most_attempts && !waiting_to_attempt.empty();
    }

    /// The mean delay between an unqueued waiter's attempts. It keeps all of them together to about
    /// 20,000 attempts a second, however many they are.
    [[nodiscard]] duration pace_of_unqueued() const noexcept {
        return std::max<duration>(milliseconds{250}, static_cast<duration::rep>(unqueued) *
                                                         std::chrono::microseconds{50});
    }
};

} // namespace redlock::core
