#pragma once

#include "workload.hpp"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace redlock::bench {

using clock = std::chrono::steady_clock;
using microseconds = std::chrono::duration<double, std::micro>;

/// Latencies to within a quarter of a percent, in fixed memory. `add` is safe from any thread.
class histogram {
public:
    void add(microseconds latency) noexcept;
    histogram& operator+=(const histogram& other);

    /// Throws if it is empty.
    [[nodiscard]] double percentile_us(double percent) const;
    [[nodiscard]] std::uint64_t count() const;

private:
    static constexpr double bins_per_e = 400;
    std::vector<std::uint64_t> bins_ = std::vector<std::uint64_t>(8000);
};

/// What one round gave.
struct round_result {
    histogram latencies{};
    std::vector<std::uint64_t> cycles{}; ///< Of each caller.
    interval length{};
    interval cpu{};
    double memory_growth = 0; ///< In bytes.
    std::vector<double> work_of_shards{};
};

/// Latencies over all rounds. The other figures are medians of the rounds.
struct figures {
    explicit figures(const std::vector<round_result>& rounds);

    histogram latencies;
    double per_second;
    double cpu_us;
    double fairness; ///< Jain's index over the callers' cycles.
    double memory_growth;
    std::vector<double> shares_of_shards; ///< Empty unless on a cluster.
};

interval process_cpu();
double resident_bytes();

/// Unlike the resident size, it has no room that earlier scenarios have left.
double heap_bytes();

/// Times one round of a workload in this process, from its construction. Each caller may have a
/// thread of its own.
class measurement {
public:
    explicit measurement(const workload& load);

    /// When a caller's next cycle is due, or nothing if the round is over. At a fixed rate that
    /// may be in the past, and latency counts from then, so a stall is not hidden.
    [[nodiscard]] std::optional<clock::time_point> next_cycle(std::size_t caller);

    [[nodiscard]] std::string next_name();
    void acquired(std::size_t caller, clock::time_point due, clock::time_point granted);

    round_result finish();

private:
    workload load_;
    std::string names_;
    std::atomic<std::uint64_t> last_name_ = 0;
    std::vector<std::uint64_t> started_;
    clock::time_point start_ = clock::now();
    clock::time_point from_;
    clock::time_point until_;
    round_result result_;
    std::jthread meter_;
};

} // namespace redlock::bench
