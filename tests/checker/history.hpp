#pragma once

// What happened in a run, on one clock. It knows nothing of the library.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace redlock::checker {

/// Since the start of the run.
using time = std::chrono::nanoseconds;

inline double seconds(time length) {
    return std::chrono::duration<double>{length}.count();
}

/// The stretch for which a worker was told that its lease was valid.
struct tenure {
    std::string worker;
    std::string name;
    time from;
    time until;
    std::uint64_t fence = 0;
    bool shared = false;

    /// How many exclusive tenures of the name may overlap.
    std::size_t slots = 1;

    /// With several slots, its fence must beat only those of the tenures that began before this.
    time asked_at = time::max();

    bool operator==(const tenure&) const = default;
};

/// A write to a fenced store, made in the belief that a lease was valid.
struct write {
    time at;
    std::size_t tenure;

    bool operator==(const write&) const = default;
};

/// A run of a job, whose ticks are numbered without gaps.
struct job_run {
    std::string worker;
    time at;
    std::int64_t tick;

    bool operator==(const job_run&) const = default;
};

struct fault {
    std::string what;
    time from;
    time until;

    bool operator==(const fault&) const = default;
};

/// A stretch in which a name was wanted and a majority could vote, so it must be granted.
struct demand {
    std::string name;
    std::string occasion;
    time from;
    time until;

    /// If set, it must go to a worker whose name starts with this.
    std::string worker{};

    bool operator==(const demand&) const = default;
};

struct history {
    std::vector<tenure> tenures{};
    std::vector<write> writes{};
    std::vector<fault> faults{};
    std::vector<demand> demands{};
    std::vector<job_run> runs{};

    /// For a run in which a quorum and some worker were alive at every tick.
    bool every_tick_is_due = false;

    /// Those for which an instance reached a quorum in time, which could know that they had not
    /// run.
    std::vector<std::int64_t> due_ticks{};

    /// Found on the nodes after every worker had released and closed.
    std::vector<std::string> keys_left{};

    /// What a worker itself saw go wrong.
    std::vector<std::string> complaints{};

    time length{};

    bool operator==(const history&) const = default;
};

} // namespace redlock::checker
