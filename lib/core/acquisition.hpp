#pragma once

#include "core/operation.hpp"
#include "core/round.hpp"
#include "core/settings.hpp"

#include <redlock/error.hpp>

#include <memory>
#include <optional>
#include <string>

namespace redlock::core {

/// From a request to a grant: attempts, fencing, split votes and waiting.
class acquisition final : public operation {
public:
    acquisition(context& shared, call_id id, acquire_request asked)
        : operation{shared, id}, asked_{std::move(asked)} {}

    void start() override;
    void cancel(call_id call) override;
    void on_node_change() override { start(); }
    void on_alarm() override { start(); }

private:
    void on_progress(round& from, std::size_t node) override;

    [[nodiscard]] bool reenter();
    void attempt();
    void on_won(const round& won);
    void request_fence(const round& won, std::uint64_t fence);
    void on_lost(const round& lost);
    void on_inspection(const round& look);

    [[nodiscard]] bool retry_soon();
    void wait_or_fail(report blocked);
    void back_off();

    void abandon_attempt();
    void give_up(error_code code);
    void fail(report why);

    acquire_request asked_;
    watched_round round_;

    // Of the current or latest attempt.
    round_ptr attempt_;
    time_point valid_until_;
    bool fence_is_proposal_ = false;

    /// Why the latest decided attempt failed.
    std::unique_ptr<report> obstacle_;

    unsigned failures_ = 0;
    unsigned quick_retries_ = 0;
    unsigned slow_attempts_ = 0;
};

} // namespace redlock::core
