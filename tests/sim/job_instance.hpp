#pragma once

#include "core/records/job.hpp"
#include "sim/world.hpp"

#include <chrono>
#include <functional>
#include <memory>
#include <utility>

namespace redlock::sim {

/// A job named "job", whose ticks are the multiples of `period`.
core::job job_every(std::chrono::seconds period);

/// Does with the engine what `scheduled_job` does. It must outlive the world's last run.
class job_instance {
public:
    /// How long a run takes, and how it ends.
    using work = std::function<std::pair<time, wire::stage>(std::chrono::sys_seconds tick)>;

    job_instance(world& where, client& process, core::job terms, work body);
    job_instance(const job_instance&) = delete;
    job_instance& operator=(const job_instance&) = delete;
    ~job_instance() = default;

    /// Lets a run finish, and then closes the client.
    void drain();

    [[nodiscard]] client& process() const noexcept { return *process_; }
    [[nodiscard]] bool was_given_lost_lock() const noexcept { return was_given_lost_lock_; }
    [[nodiscard]] const core::job& state() const noexcept { return *job_; }

private:
    void await_run();
    void run(const call& lease);
    void finish(const call& lease, wire::stage ending);

    world* world_;
    client* process_;
    std::shared_ptr<core::job> job_;
    work body_;
    call awaiting_;
    bool is_draining_ = false;
    bool was_given_lost_lock_ = false;
};

} // namespace redlock::sim
