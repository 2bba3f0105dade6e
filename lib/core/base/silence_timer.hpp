#pragma once

#include "core/base/time.hpp"

namespace redlock::core {

/// A wait for servers that may be silent, after which the client goes on without them.
///
/// A pause of this process must not pass for their silence. So the wait has several parts, and each
/// starts only when the end of the one before is noticed.
class silence_timer {
public:
    /// One that is over.
    silence_timer() = default;

    silence_timer(time_point now, duration length) noexcept
        : part_{length / parts}, parts_left_{parts}, deadline_{now + part_} {}

    /// The end of the current part, or `never` once the wait is over.
    [[nodiscard]] time_point deadline() const noexcept { return deadline_; }

    [[nodiscard]] bool lasts(time_point now) noexcept {
        if (now >= deadline_)
            deadline_ = --parts_left_ != 0 ? now + part_ : never;
        return deadline_ != never;
    }

private:
    static constexpr int parts = 4;

    duration part_{};
    int parts_left_ = 0;
    time_point deadline_ = never;
};

} // namespace redlock::core
