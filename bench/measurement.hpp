#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace redlock::bench {

using clock = std::chrono::steady_clock;

/// Every subject runs this: each caller acquires a new name, releases it, awaits that, repeats.
struct workload {
    std::size_t callers;
    std::chrono::milliseconds warm_up;
    std::chrono::milliseconds length;
};

struct figures {
    double p50_us = 0;
    double p99_us = 0;
    double per_second = 0;
    double cpu_us = 0;
};

/// Each figure's median, taken separately.
figures median(const std::vector<figures>& rounds);

/// Times one round of a workload in this process, from its construction.
class measurement {
public:
    explicit measurement(const workload& load);

    /// A name that no other cycle has.
    static std::string next_name();

    void acquired(clock::time_point asked, clock::time_point granted);

    /// Counts a cycle. Returns whether the caller should start another.
    bool released(clock::time_point now);

    figures finish();

private:
    enum class phase : std::uint8_t { warming_up, measuring, over };

    workload load_;
    phase phase_ = phase::warming_up;
    clock::time_point phase_start_ = clock::now();
    std::chrono::duration<double> elapsed_{};
    std::chrono::duration<double, std::micro> cpu_{};
    std::size_t cycles_ = 0;
    std::vector<double> latencies_us_;
};

} // namespace redlock::bench
