#include "core/locks/line.hpp"

#include "core/locks/scheduler.hpp"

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
        places_.front().expects_queue = won || leaving.queues_;
        unpark(places_.front());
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
