#pragma once

#include "core/base/round.hpp"
#include "core/locks/grant.hpp"
#include "core/locks/lock_call.hpp"
#include "core/locks/queue_place.hpp"

#include <redlock/error.hpp>

#include <cstdint>
#include <memory>
#include <optional>

namespace redlock::core {

/// From a request for one key to a grant: attempts, split votes, queueing and fencing.
class acquisition final : public lock_call {
public:
    using lock_call::lock_call;

    [[nodiscard]] std::optional<report> obstacle_so_far() const override;
    void on_hand_off(const hand_off& heard) override;
    void on_admitted() override;
    void on_recall() override { is_recalled_ = true; }

    // To cancel an adoption would free a lock that another process has handed over.
    [[nodiscard]] bool holds_lock() const noexcept override { return is_adoption(); }
    void drain() override;

private:
    enum class stage : std::uint8_t {
        idle,            ///< Before an attempt: it waits for its turn, the nodes or a delay.
        awaiting_room,   ///< The client has as many attempts under way as it may.
        in_outage,       ///< A waiter sleeps until a quorum may vote.
        unqueued,        ///< The client has too many queued, so a waiter sleeps between tries.
        attempting,      ///< It has asked for the key, with a proposal for its fence if any.
        inspecting,      ///< A try was refused, and it has asked who is in the way.
        recalling,       ///< A try has asked for a lock that may linger in another client.
        queued,          ///< It is in the nodes' queues.
        proposing_fence, ///< It has the key, and has yet to get a fence.
        confirming,      ///< It has the key, and records its fence or makes up its ttl.
    };

    void advance() override;

    [[nodiscard]] report unfinished(error_code code) const override;
    void withdraw() override;
    void on_progress(round& from, std::size_t node) override;

    [[nodiscard]] bool is_adoption() const noexcept { return asked().adopts != nullptr; }

    /// Whether its latest attempt was refused for a holder that it then recalled.
    [[nodiscard]] bool has_recalled() const noexcept {
        return obstacle_ && obstacle_->code == errc::busy;
    }

    [[nodiscard]] milliseconds key_ttl() const noexcept;
    void propose_fence();
    [[nodiscard]] std::uint64_t last_fence() const noexcept {
        return grant_.fence + grant_.spare_fences;
    }
    void enter(stage next) noexcept;
    void await(stage next, round_ptr started);
    void begin(bool is_admitted = false);
    void attempt();
    void adopt();
    void follow_queue();

    void on_round_won(const round& won);
    void on_granted();
    void hold();
    void confirm(stage next, std::uint64_t fence);
    void wait_for_holder();
    void on_round_lost(const round& lost);
    void inspect();
    void on_inspection(const round& inspection);
    void on_refused(report seen);
    void on_recall_answered(const answers& given);

    [[nodiscard]] bool retry_soon();
    [[nodiscard]] bool can_only_sleep() const;
    void wait_or_fail(report blocked);
    void back_off();

    stage stage_ = stage::idle;

    /// Whether another client recalled the lock before this call knew that it had won.
    bool is_recalled_ = false;

    std::uint8_t quick_retries_ = 0;
    std::uint8_t slow_attempts_ = 0;
    unsigned failures_ = 0;

    watched_round round_;                ///< In each stage that has asked something.
    std::unique_ptr<queue_place> queue_; ///< While `queued`.

    // Of the current or latest attempt.
    std::shared_ptr<claim> claim_;
    round_ptr attempt_;
    round_ptr early_inspection_; ///< Sent with a try that is likely to be refused.
    time_point attempt_started_;
    grant grant_{};

    /// Why the latest decided attempt failed.
    std::unique_ptr<report> obstacle_;
};

} // namespace redlock::core
