#pragma once

#include "core/locks/acquire_request.hpp"
#include "core/locks/commands.hpp"
#include "core/locks/grant.hpp"

#include <boost/intrusive/list.hpp>

#include <cstdint>
#include <memory>

namespace redlock::core {

class scheduler;

/// A call's place in a `line`, and what it has learned from those before it.
class line_place : public boost::intrusive::list_base_hook<
                       boost::intrusive::link_mode<boost::intrusive::safe_link>> {
public:
    /// `asked` must outlive it.
    line_place(call_id call, const acquire_request& asked) noexcept : call_{call}, asked_{&asked} {}

    [[nodiscard]] call_id call() const noexcept { return call_; }
    [[nodiscard]] const acquire_request& asked() const noexcept { return *asked_; }

    /// Whether it must not ask the nodes until a call before it has ended.
    [[nodiscard]] bool is_parked() const noexcept { return parked_; }

    /// Its ticket in the nodes' queue. Zero until they have settled one.
    std::int64_t ticket = 0;

    /// Whether it, or the call before it, has found the lock taken.
    bool expects_queue = false;

private:
    friend class line;

    /// Whether it can have the name at the same time as other calls of its kind.
    [[nodiscard]] bool can_share() const noexcept { return asked_->shared || asked_->slots; }

    bool parked_ = false;
    bool queues_ = false;
    call_id call_;
    const acquire_request* asked_;
    std::uint64_t position_ = 0;

    /// When a reader joins the nodes' queue, the readers already waiting behind it in this client
    /// are served with it. This is the position of the last of those.
    std::uint64_t served_with_it_ = 0;
};

/// The calls of one client that wait for the same name, in order. Only the first joins the nodes'
/// queue, so that any number of them cost the nodes what one does.
///
/// When the first wins, those that were then waiting get its grant in turn, with no round trip.
/// That is the client's tenure of the name. It is short, so that other clients do not starve.
class line {
public:
    /// No turn starts later than this after the grant.
    static constexpr duration longest_tenure = milliseconds{10};
    static constexpr std::uint16_t most_turns = 1024;

    [[nodiscard]] bool empty() const noexcept { return places_.empty(); }
    [[nodiscard]] const line_place& first() const noexcept { return places_.front(); }

    /// Whether one of its calls has got the lock.
    [[nodiscard]] bool has_served() const noexcept { return has_served_; }

    void join(line_place& newcomer);

    /// Returns false, and parks the call, if one before it is to join the nodes' queue.
    [[nodiscard]] bool may_queue(line_place& asking) const;

    /// The most turns that could follow this call's.
    [[nodiscard]] std::uint16_t turns_after(const line_place& winner) const noexcept;

    /// For a call that has won, before it leaves. Marks the grant if any turn may follow.
    void start_tenure(const line_place& winner, grant& won, time_point now);

    /// When a call that is first stops waiting for its turn. Never if it is not waiting for one.
    [[nodiscard]] time_point turn_ends(const line_place& waiter) const noexcept {
        return tenure_ && &first() == &waiter ? tenure_->until : never;
    }

    /// Whether the first call is waiting for a turn on this claim.
    [[nodiscard]] bool has_turn_on(const claim& held) const noexcept {
        return tenure_ && tenure_->next.claim.get() == &held;
    }

    /// The grant for the first call, which must then leave.
    [[nodiscard]] grant take_turn();

    /// The first call goes on to the nodes.
    void end_tenure(scheduler& operations);

    /// Nudges the calls that can go on now.
    void leave(line_place& leaving, bool won, scheduler& operations);

private:
    struct tenure {
        grant next;
        time_point until;
        std::uint64_t last_position;
    };

    std::unique_ptr<tenure> tenure_;
    boost::intrusive::list<line_place, boost::intrusive::constant_time_size<false>> places_;
    std::uint64_t arrivals_ = 0;
    bool has_served_ = false;
};

} // namespace redlock::core
