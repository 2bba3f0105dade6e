#pragma once

#include <redlock/error.hpp>
#include <redlock/report.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace redlock {

struct latency_histogram {
    /// Each bucket's upper bound, in seconds. One more bucket takes the rest.
    static constexpr std::array bounds{0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005,
                                       0.01,    0.025,  0.05,    0.1,    0.25,  0.5,    1.0,
                                       2.5,     5.0,    10.0,    30.0,   60.0,  300.0,  3600.0};

    /// Not cumulative.
    std::array<std::uint64_t, bounds.size() + 1> counts{};
    std::chrono::duration<double> sum{};
};

/// How the ticks of a client's scheduled jobs have ended. Each counts once.
struct tick_counts {
    std::uint64_t run = 0; ///< Here, and it succeeded.
    std::uint64_t run_elsewhere = 0;

    /// Its last attempt threw, was stopped or did not finish, as far as this client saw.
    std::uint64_t failed = 0;

    std::uint64_t skipped = 0; ///< An earlier run, or another holder, had the lock.
    std::uint64_t missed = 0;  ///< It could not start within `max_delay`.
};

/// Counted since the client was made.
struct statistics {
    // How calls for a lease have ended. A try of a held lock counts as `errc::busy`.
    std::uint64_t acquired = 0;
    std::uint64_t cancelled = 0;
    std::map<errc, std::uint64_t> failed{};

    // How locks have ended: once for each name, however often it was re-entered. An export is a
    // release.
    std::uint64_t released = 0;
    std::uint64_t lost = 0;

    /// Of the calls that got a lease, waiting included.
    latency_histogram acquire_time{};
    latency_histogram hold_time{};

    std::vector<node_health> nodes{};
    tick_counts ticks{};
};

/// What `client_options::observer` is told. Its views last only for that call.
struct event {
    enum class kind : std::uint8_t { acquired, failed, released, lost };

    kind what;
    std::string_view name;

    /// How long the call took, or the lock was held. It has just ended.
    std::chrono::nanoseconds duration;

    std::uint64_t fence = 0;

    /// Why it failed or was lost, and otherwise null.
    const redlock::report* report = nullptr;
};

} // namespace redlock
