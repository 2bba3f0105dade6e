#pragma once

#include "core/base/round.hpp"
#include "core/locks/claim_source.hpp"
#include "core/locks/grant.hpp"
#include "core/locks/line.hpp"
#include "core/locks/lock_table.hpp"
#include "core/locks/scheduler.hpp"
#include "core/nodes/node_set.hpp"

#include <redlock/error.hpp>

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>

namespace redlock::core {

/// One waiter in the queues of all nodes: it keeps its entries alive, collects the grants that
/// come by notice or by asking, and yields those that make no quorum. It nudges its operation
/// whenever there is something to `advance`.
class queue_place final : round_observer {
public:
    /// `waiter` must outlive it. If `waiter` has no ticket yet, it joins at the back of the queues.
    queue_place(scheduler& operations, node_set& nodes, claim_source& claims, lock_table& table,
                const line_place& waiter, milliseconds ttl);
    queue_place(const queue_place&) = delete;
    queue_place& operator=(const queue_place&) = delete;
    ~queue_place() = default;

    void on_hand_off(const hand_off& heard);

    /// The grant, once a quorum has given the lock. It has a fence only if a quorum has also
    /// recorded the latest proposal, and their counters were below it.
    [[nodiscard]] std::optional<grant> won() const;

    /// The fence to propose if the grant came without one. It is not read from the clock, since it
    /// would then be above the proposals of all other waiters.
    [[nodiscard]] std::uint64_t next_fence() const noexcept {
        return std::max(fence_ + spare_fences_, poll_.get()->largest_counter()) + 1;
    }

    /// Asks or yields if it is time to. Returns when that will next be.
    time_point advance();

    [[nodiscard]] bool had_to_wait() const noexcept {
        return refusal_ || poll_.get()->answers().tally() != verdict::won;
    }

    /// What keeps this client from a quorum, by its latest poll.
    [[nodiscard]] std::optional<errc> outage() const;

    /// The latest poll that showed that it could not have the lock, or null.
    [[nodiscard]] const round* refusal() const noexcept { return refusal_.get(); }

    [[nodiscard]] const std::shared_ptr<core::claim>& claim() const noexcept { return claim_; }

    /// Zero until a quorum has answered.
    [[nodiscard]] std::int64_t ticket() const noexcept {
        return ticket_.is_proposal ? 0 : ticket_.number;
    }

private:
    void on_answer(round& from, std::size_t node) override;
    void enter();
    void poll();
    void settle_ticket(const round& first_poll);
    void see_grant();

    [[nodiscard]] bool is_out_of_date() const noexcept;
    [[nodiscard]] time_point valid_until() const;
    [[nodiscard]] std::uint64_t settled_fence() const noexcept;
    [[nodiscard]] environment& env() const noexcept { return operations_->env(); }
    [[nodiscard]] time_point now() const noexcept { return env().now.steady; }

    scheduler* operations_;
    node_set* nodes_;
    claim_source* claims_;
    lock_table* table_;
    const line_place* waiter_;
    milliseconds ttl_; ///< The ttl that it asks the nodes for.
    bool is_short_;
    wire::ticket ticket_;

    // The state of the current claim. Each yield starts a new one.
    std::shared_ptr<core::claim> claim_;
    std::uint64_t attempt_ = 0;
    std::array<time_point, max_nodes> granted_until_{};
    time_point yield_at_ = never;
    unsigned yields_ = 0;

    // The latest poll, and the fence that it proposed.
    watched_round poll_;
    std::uint64_t fence_ = 0;
    std::uint16_t spare_fences_ = 0;
    std::bitset<max_nodes> recorded_; ///< The nodes that granted, and then recorded the fence.
    bool subscribed_ = false;
    time_point next_poll_ = never;

    round_ptr refusal_;
    duration round_trip_{};
};

} // namespace redlock::core
