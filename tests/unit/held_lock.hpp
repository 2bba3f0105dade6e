#pragma once

#include "unit/common.hpp"

namespace redlock::sim {

struct held_lock : world {
    /// Returns once it is in the queue, and subscribed.
    std::pair<client*, call> waiter(const acquire_options& options = {}) {
        client& who = connected_client();
        const call pending = who.acquire("lock", options);
        run_for(20ms);
        return {&who, pending};
    }

    /// From the release until the call completes.
    time hand_off_to(const call& pending) {
        const time released = now();
        a.release(held);
        BOOST_TEST_REQUIRE(!!await(pending)->lease);
        return now() - released;
    }

    std::size_t queue_keys() {
        std::size_t count = 0;
        for (server& node : nodes) {
            for (const auto& [key, entry] : node.redis().keys())
                count += key.starts_with("lock:") ? 1U : 0U;
        }
        return count;
    }

    client& a = connected_client();
    call held = await(a.acquire("lock"));
};

} // namespace redlock::sim
