#pragma once

#include <chrono>
#include <cstdint>

namespace redlock::sim {

/// True time, since the start of a run.
using time = std::chrono::nanoseconds;

inline constexpr time forever = time::max();

/// A machine's idea of the time.
struct drifting_clock {
    time offset{};
    std::int64_t fast_by_ppm = 0;

    [[nodiscard]] time read(time now) const noexcept {
        return offset + now + (now * fast_by_ppm / million);
    }

    /// The first true time, to within a few nanoseconds, at which `read` has reached `reading`.
    [[nodiscard]] time when(time reading) const noexcept {
        const time elapsed = reading - offset;
        return elapsed - (elapsed * fast_by_ppm / (million + fast_by_ppm)) +
               time{fast_by_ppm != 0 ? 2 : 0};
    }

private:
    static constexpr std::int64_t million = 1'000'000;
};

} // namespace redlock::sim
