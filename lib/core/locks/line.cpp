#include "core/locks/line.hpp"

#include "core/locks/scheduler.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace redlock::core {

void line::join(line_place& newcomer) {
    if (!empty()) {
        const line_place& last = places_.back();
        newcomer.parked_ =
            !newcomer.can_share() || !last.can_share() || last.parked_ || first().queues_;
    }
    places_.push_back(newcomer);
    newcomer.position_ = ++arrivals_;
}

bool line::may_queue(line_place& asking) const {
    if (!asking.queues_ && &first() == &asking) {
        asking.queues_ = true;
        asking.served_with_it_ = arrivals_;
    }
    asking.parked_ = !asking.queues_;
    return asking.queues_;
}

std::uint16_t line::turns_after(const line_place& winner) const noexcept {
    const auto next = std::next(places_.begin());
    if (&first() != &winner || next == places_.end() || !next->asked().can_follow(winner.asked()))
        return 0;
    return static_cast<std::uint16_t>(
        std::min<std::uint64_t>(arrivals_ - winner.position_, most_turns));
}

void line::start_tenure(const line_place& winner, grant& won, time_point now) {
    // Each turn has a position of its own, so this also keeps the fences within their block.
    const std::uint16_t turns =
        std::min(turns_after(winner), won.fence != 0 ? won.spare_fences : most_turns);
    if (turns == 0)
        return;
    won.has_turns = true;
    const duration length = std::min(longest_tenure, (won.valid_until - now) / 4);
    tenure_ = std::make_unique<tenure>(tenure{won, now + length, winner.position_ + turns});
}

grant line::take_turn() {
    tenure_->next.fence += tenure_->next.fence != 0 ? 1U : 0U;
    return tenure_->next;
}

void line::end_tenure(scheduler& operations) {
    tenure_.reset();
    places_.front().parked_ = false;
    operations.nudge(first().call_);
}

void line::leave(line_place& leaving, bool won, scheduler& operations) {
    const auto unpark = [&](line_place& next) {
        if (std::exchange(next.parked_, false))
            operations.nudge(next.call_);
    };
    if (won && leaving.asked().owner) { // Its owner's other calls can now re-enter.
        for (const line_place& other : places_) {
            if (other.asked().owner == leaving.asked().owner)
                operations.nudge(other.call_);
        }
    }
    const bool was_first = &first() == &leaving;
    places_.erase(places_.iterator_to(leaving));
    has_served_ = has_served_ || won;

    if (was_first && !empty() && first().parked_) {
        line_place& next = places_.front();
        next.expects_queue = won || leaving.queues_ || tenure_;
        if (tenure_ && next.position_ <= tenure_->last_position &&
            next.asked().can_follow(leaving.asked()))
            operations.nudge(next.call_); // To set its alarm for the end of the tenure.
        else
            end_tenure(operations);
    }
    if (!won || !leaving.asked().shared)
        return;
    for (line_place& next : places_) {
        if (!next.asked().shared || next.position_ > leaving.served_with_it_)
            break;
        next.ticket = leaving.ticket;
        next.expects_queue = next.queues_ = true;
        unpark(next);
    }
}

} // namespace redlock::core
