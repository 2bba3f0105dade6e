#pragma once

#include "core/base/time.hpp"

#include <algorithm>

namespace redlock::core {

/// Decides that a node has stopped answering.
///
/// The stall may have been ours, with the reply waiting in the socket. So the deadline must pass
/// twice, and the driver can read in between. The later the first deadline was noticed, the longer
/// the pause before the second.
class reply_timeout {
public:
    void start(time_point now, duration patience) noexcept {
        patience_ = patience;
        deadline_ = now + patience - pause();
        suspicious_ = false;
    }

    void stop() noexcept { deadline_ = never; }

    [[nodiscard]] time_point deadline() const noexcept { return deadline_; }

    [[nodiscard]] bool expired(time_point now) noexcept {
        if (now < deadline_)
            return false;
        if (suspicious_)
            return true;
        suspicious_ = true;
        deadline_ = now + std::clamp(now - deadline_, pause(), patience_);
        return false;
    }

private:
    [[nodiscard]] duration pause() const noexcept { return patience_ / 20; }

    duration patience_{};
    time_point deadline_ = never;
    bool suspicious_ = false;
};

} // namespace redlock::core
