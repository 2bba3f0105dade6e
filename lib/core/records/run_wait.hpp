#pragma once

#include "core/locks/lease_state.hpp"
#include "core/locks/lock_call.hpp"
#include "core/records/job.hpp"
#include "core/records/survey.hpp"
#include "core/records/tick_judge.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace redlock::core {

/// Follows a job's schedule, by the nodes' clocks, until this instance has claimed a tick.
///
/// For each tick it surveys the nodes. If the tick is open, it takes the job's lock, surveys again
/// under that, and stores its claim on a quorum. So a later claimant's survey comes after the
/// claim.
class run_wait final : public operation {
public:
    /// Throws `redlock::error`.
    run_wait(scheduler& owner, call_id id, const acquire_services& services,
             std::shared_ptr<job> own);

    void start() override;
    void cancel(call_id call) override;
    void drain() override { cancel(id()); }
    void on_alarm() override;
    void on_news() override;
    void on_inner_outcome(outcome& result) override;

private:
    enum class stage : std::uint8_t { sleeping, surveying, locking, claiming };

    void on_progress(round& from, std::size_t node) override;

    void await_tick();
    void pass_over(sys_seconds until, calendar_time started);
    void look();
    void on_surveyed(tick_judge& judge, const survey& journal, const survey& record);
    void claim_tick(const tick_judge& judge);
    void give_back();
    void unlock();
    void look_again();
    void leave_tick();
    void announce(sys_seconds at);

    [[nodiscard]] node_set& nodes() const noexcept {
        return services_->servers.nodes_for(asked_.key);
    }

    [[nodiscard]] std::string record_key() const;

    const acquire_services* services_;
    std::shared_ptr<job> job_;
    acquire_request asked_;
    stage stage_ = stage::sleeping;

    // The state of the tick that is due.
    std::unique_ptr<tick_judge> judge_;
    tick_verdict verdict_{};
    std::string announced_;
    duration pause_{};
    std::optional<survey> journal_;
    std::optional<survey> record_;

    call_id locking_ = no_call;
    std::shared_ptr<lease_state> lease_;
    watched_round stored_fact_;
    watched_round stored_record_;
};

} // namespace redlock::core
