#pragma once

#include "core/contender.hpp"
#include "core/queue_place.hpp"
#include "core/round.hpp"

#include <redlock/error.hpp>

#include <memory>
#include <optional>

namespace redlock::core {

/// From a request for one key to a grant: attempts, split votes, queueing and fencing.
class acquisition final : public contender {
public:
    using contender::contender;

    [[nodiscard]] std::optional<report> obstacle_so_far() const override;
    void on_hand_off(const hand_off& heard) override;

private:
    void advance() override;

    [[nodiscard]] report unfinished(error_code code) const override;
    void withdraw() override;
    void on_progress(round& from, std::size_t node) override;

    [[nodiscard]] milliseconds key_ttl() const noexcept;
    void attempt();
    void adopt();
    void follow_queue();

    void on_round_won(const round& won);
    void on_victory();
    void confirm(std::uint64_t fence);
    void on_lost(const round& lost);
    void on_inspection(const round& look);

    [[nodiscard]] bool retry_soon();
    void wait_or_fail(report blocked);
    void back_off();

    watched_round round_;
    std::unique_ptr<queue_place> place_;

    // Of the current or latest attempt.
    std::shared_ptr<claim> claim_;
    round_ptr attempt_;
    time_point attempt_started_;
    victory victory_{};
    bool fence_is_proposal_ = false;

    /// Why the latest decided attempt failed.
    std::unique_ptr<report> obstacle_;

    unsigned failures_ = 0;
    unsigned quick_retries_ = 0;
    unsigned slow_attempts_ = 0;
};

} // namespace redlock::core
