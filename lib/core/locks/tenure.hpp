#pragma once

#include "core/base/deadlines.hpp"
#include "core/base/round.hpp"
#include "core/locks/acquire_request.hpp"
#include "core/locks/grant.hpp"
#include "core/locks/line.hpp"
#include "core/nodes/node_set.hpp"

#include <cstdint>

namespace redlock::core {

class holding;
class lock_table;
class scheduler;

/// Decides who in this client gets an exclusive grant next, with no round trip.
///
/// The calls that were waiting when it was won each get a turn, for a short time only, so that
/// other clients do not starve. With `linger`, so do later calls, until another client asks for the
/// lock.
class tenure final : alarm, round_observer {
public:
    /// No turn starts later than this after the grant, unless it lingers.
    static constexpr duration longest_turns = milliseconds{10};

    tenure(scheduler& operations, lock_table& table, node_set& nodes, holding& held,
           const grant& won, const line_place& winner);
    tenure(const tenure&) = delete;
    tenure& operator=(const tenure&) = delete;
    ~tenure() = default;

    [[nodiscard]] const std::string& key() const noexcept { return asked_.key; }
    [[nodiscard]] holding& held() const noexcept { return *held_; }

    /// Whether a call could have a lease on it now, if that call were next.
    [[nodiscard]] bool admits(const acquire_request& next) const noexcept;

    /// Whether the first call in the line is to have the next turn.
    [[nodiscard]] bool serves(const line& waiting) const noexcept;

    void count_turn() noexcept;

    /// For when no call wants a turn. Returns whether the lock stays with this client.
    [[nodiscard]] bool go_idle();

    /// Stops the lock from lingering. This may destroy the tenure.
    void recall();

private:
    void on_alarm() override;
    void on_answer(round& from, std::size_t node) override;
    void schedule();
    [[nodiscard]] time_point now() const noexcept;

    scheduler* operations_;
    lock_table* table_;
    node_set* nodes_;
    holding* held_;
    acquire_request asked_;
    time_point turns_until_ = now() + longest_turns;
    std::uint16_t spare_fences_;

    bool lingers_ = asked_.lingers();
    time_point idle_until_ = never;
    time_point next_check_;
    watched_round queue_check_;
};

} // namespace redlock::core
