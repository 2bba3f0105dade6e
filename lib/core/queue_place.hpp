#pragma once

#include "core/listener.hpp"
#include "core/operation.hpp"
#include "core/round.hpp"
#include "core/settings.hpp"

#include <redlock/error.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>

namespace redlock::core {

/// One waiter in the queues of all nodes: it keeps its entries alive, collects the grants that
/// come by notice or by asking, and yields those that make no quorum. It nudges its operation
/// whenever there is something to `advance`.
class queue_place final : round_listener {
public:
    /// `asked` must outlive it. With no ticket, it goes to the back.
    queue_place(context& shared, call_id call, const acquire_request& asked, milliseconds ttl,
                std::int64_t ticket);
    queue_place(const queue_place&) = delete;
    queue_place& operator=(const queue_place&) = delete;
    ~queue_place() = default;

    void on_hand_off(const hand_off& heard);

    [[nodiscard]] std::optional<victory> won() const;

    /// Asks or yields if it is time to. Returns when that will next be.
    time_point advance();

    [[nodiscard]] bool had_to_wait() const noexcept {
        return refusal_ || look_.get()->answers().tally() != verdict::won;
    }

    /// What keeps this client from a quorum, by its latest look.
    [[nodiscard]] std::optional<errc> outage() const;

    /// The latest look that showed that it could not have the lock, or null.
    [[nodiscard]] const round* refusal() const noexcept { return refusal_.get(); }

    [[nodiscard]] const std::shared_ptr<core::claim>& claim() const noexcept { return claim_; }
    /// Zero until a quorum has answered.
    [[nodiscard]] std::int64_t ticket() const noexcept {
        return std::max<std::int64_t>(ticket_, 0);
    }

private:
    void on_answer(round& from, std::size_t node) override;
    void enter();
    void look();
    void settle_ticket(const round& first_look);
    void see_grant();

    [[nodiscard]] bool is_out_of_date() const noexcept;
    [[nodiscard]] time_point valid_until() const;
    [[nodiscard]] time_point now() const noexcept;

    context* shared_;
    call_id call_;
    const acquire_request* asked_;
    milliseconds ttl_; ///< Of its grants.
    bool is_short_;
    std::int64_t ticket_; ///< Negative while it is a proposal.

    // Of the current value.
    std::shared_ptr<core::claim> claim_;
    std::uint64_t attempt_ = 0;
    std::array<time_point, max_nodes> granted_until_{};
    time_point yield_at_ = never;
    unsigned yields_ = 0;

    // Of the latest look.
    watched_round look_;
    bool listening_ = false;
    time_point next_look_ = never;

    round_ptr refusal_;
    duration round_trip_{};
};

} // namespace redlock::core
