#include "sim/job_instance.hpp"

namespace redlock::sim {

using namespace std::chrono_literals;

core::job job_every(std::chrono::seconds period) {
    return {.name = "job",
            .lease = acquire_options{.fence = true},
            .next =
                [period](std::chrono::sys_seconds after) {
                    return after - (after.time_since_epoch() % period) + period;
                },
            .schedule = std::to_string(period.count()),
            .max_delay = 30min,
            .max_clock_skew = 1h,
            .attempts = 1};
}

job_instance::job_instance(world& where, client& process, core::job terms, work body)
    : world_{&where},
      process_{&process},
      job_{std::make_shared<core::job>(std::move(terms))},
      body_{std::move(body)} {
    await_run();
}

void job_instance::drain() {
    is_draining_ = true;
    process_->cancel(awaiting_);
}

void job_instance::await_run() {
    if (is_draining_) {
        process_->submit(core::close_command{});
        return;
    }
    awaiting_ = process_->submit(core::await_run_command{job_});
    awaiting_->then = [this](const call_record& ended) {
        if (ended.lease)
            run(awaiting_);
        else if (is_draining_)
            await_run();
    };
}

void job_instance::run(const call& lease) {
    was_given_lost_lock_ = was_given_lost_lock_ || !process_->valid(lease);
    if (is_draining_ || !process_->valid(lease))
        return finish(lease, wire::stage::returned);
    process_->submit(core::note_run_command{job_, wire::stage::started});
    const std::pair<time, wire::stage> planned = body_(job_->claimed.at);
    world_->after(planned.first, [this, lease, ending = planned.second] {
        finish(lease, process_->valid(lease) ? ending : wire::stage::stopped);
    });
}

void job_instance::finish(const call& lease, wire::stage ending) {
    process_->submit(core::note_run_command{job_, ending})->then = [this, lease](const auto&) {
        process_->release(lease)->then = [this](const auto&) { await_run(); };
    };
}

} // namespace redlock::sim
