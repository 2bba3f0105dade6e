#pragma once

#include <chrono>
#include <thread>

namespace redlock::support {

/// Polls a condition. The limit only ends a hang, so it is far above any expected wait.
[[nodiscard]] bool wait_until(const auto& condition,
                              std::chrono::milliseconds limit = std::chrono::seconds{20}) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline)
            return false;
        std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
    return true;
}

} // namespace redlock::support
