#pragma once

#include "sim/world.hpp"
#include "support/dice.hpp"

#include <chrono>
#include <functional>
#include <set>

namespace redlock::sim {

/// Does on the nodes what an instance of version 0.1.0 does for a tick of `job_every`. It takes the
/// record's key as a lock, and then the job's. It turns the first into the record, and writes no
/// journal.
class released_instance {
public:
    using work = std::function<void(std::chrono::sys_seconds tick)>;

    released_instance(world& all, support::dice& dice, work body)
        : all_{&all}, dice_{&dice}, body_{std::move(body)} {}

    /// Once for each tick. Its requests reach the nodes within a millisecond or two.
    void claim(std::chrono::sys_seconds tick);

private:
    void lock_job(std::chrono::sys_seconds tick, time deadline);
    [[nodiscard]] bool holds(const std::string& key) const;

    /// Runs the command on each node where the key has its value.
    void replace(const std::string& key, const words& command) const;

    world* all_;
    support::dice* dice_;
    work body_;
    std::set<std::chrono::sys_seconds> claimed_;
};

} // namespace redlock::sim
