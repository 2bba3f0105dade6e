#pragma once

#include "core/locks/acquire_request.hpp"
#include "core/locks/commands.hpp"

#include <boost/intrusive/list.hpp>

#include <cstdint>
#include <vector>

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
    [[nodiscard]] bool can_share() const noexcept { return asked_->shared || asked_->slots != 0; }

    bool parked_ = false;
    bool queues_ = false;
    bool has_waited_ = false; ///< Behind another reader, whose ticket it has.
    call_id call_;
    const acquire_request* asked_;
    std::uint64_t position_ = 0;

    /// When a reader joins the nodes' queue, the readers already waiting behind it in this client
    /// are served with it. This is the position of the last of those.
    std::uint64_t served_with_it_ = 0;
};

/// The calls of one client that wait for the same name, in order. Only the first joins the nodes'
/// queue, so that any number of them cost the nodes what one does.
class line {
public:
    [[nodiscard]] bool empty() const noexcept { return places_.empty(); }
    [[nodiscard]] const line_place& first() const noexcept { return places_.front(); }

    /// Whether one of its calls has got the lock.
    [[nodiscard]] bool has_served() const noexcept { return has_served_; }

    /// `may_get_turn` parks a newcomer even if it is first.
    void join(line_place& newcomer, bool may_get_turn);

    /// Returns false, and parks the call, if one before it is to join the nodes' queue.
    [[nodiscard]] bool may_queue(line_place& asking) const;

    /// The most calls in the line that could have a turn after this one.
    [[nodiscard]] std::uint64_t turns_after(const line_place& winner) const noexcept;

    /// An exclusive call has won.
    void note_grant() noexcept { last_before_grant_ = arrivals_; }

    [[nodiscard]] bool first_came_before_grant() const noexcept {
        return first().position_ <= last_before_grant_;
    }

    /// A reader has won, and has yet to leave. Unparks the readers that waited with it, and returns
    /// those that can share its grant. The others are nudged to ask for their own.
    [[nodiscard]] std::vector<call_id> let_readers_go(line_place& winner, scheduler& operations);

    /// A call has found a free slot, and there may be more. Each such call lets two more look.
    void unpark_some(scheduler& operations);

    void unpark_first() noexcept { places_.front().parked_ = false; }

    /// Nudges the calls that may be able to go on now.
    void leave(line_place& leaving, bool won, scheduler& operations);

private:
    boost::intrusive::list<line_place, boost::intrusive::constant_time_size<false>> places_;
    std::uint64_t arrivals_ = 0;
    std::uint64_t last_before_grant_ = 0;
    bool has_served_ = false;
};

} // namespace redlock::core
