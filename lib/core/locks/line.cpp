#include "core/locks/line.hpp"

#include "core/locks/scheduler.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace redlock::core {

void line::join(line_place& newcomer, bool may_get_turn) {
    if (empty()) {
        has_served_ = newcomer.parked_ = newcomer.expects_queue = may_get_turn;
    } else {
        const line_place& last = places_.back();
        // More calls than there are slots could not all win, and each would search for one.
        const std::size_t slots = newcomer.asked().slots;
        const bool is_surplus = slots != 0 && arrivals_ + 1 - first().position_ >= slots;
        newcomer.parked_ = is_surplus || !newcomer.can_share() || !last.can_share() ||
                           last.parked_ || first().queues_ ||
                           newcomer.asked().can_follow(last.asked());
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

std::uint64_t line::turns_after(const line_place& winner) const noexcept {
    const auto next = std::next(places_.begin());
    if (&first() != &winner || next == places_.end() || !next->asked().can_follow(winner.asked()))
        return 0;
    return arrivals_ - winner.position_;
}

/// If the winner had to wait, only the readers that were in the line when it joined the nodes'
/// queue go with it. A writer may have queued since, and goes before later readers.
std::vector<call_id> line::let_readers_go(line_place& winner, scheduler& operations) {
    constexpr std::size_t most_sharing = 4096; // Bounded, as each release searches the entries.
    const bool has_waited = winner.expects_queue || winner.has_waited_;
    const std::uint64_t last = has_waited ? winner.served_with_it_ : arrivals_;
    std::vector<call_id> sharing;
    for (auto next = std::next(places_.iterator_to(winner));
         next != places_.end() && next->parked_ && next->asked().shared && next->position_ <= last;
         ++next) {
        next->parked_ = false;
        next->ticket = has_waited ? winner.ticket : 0;
        next->expects_queue = next->queues_ = next->has_waited_ = has_waited;
        next->served_with_it_ = last;
        const bool follows = next->asked().can_follow(winner.asked());
        if (follows && sharing.size() != most_sharing) {
            sharing.push_back(next->call_);
            continue;
        }
        operations.nudge(next->call_);
        if (follows) // This reader wins the next grant, for those behind it too.
            break;
    }
    return sharing;
}

void line::unpark_some(scheduler& operations) {
    auto next = std::ranges::find_if(places_, &line_place::is_parked);
    for (int count = 0; count != 2 && next != places_.end(); ++count, ++next) {
        if (std::exchange(next->parked_, false))
            operations.nudge(next->call_);
    }
}

void line::leave(line_place& leaving, bool won, scheduler& operations) {
    const bool was_first = &first() == &leaving;
    places_.erase(places_.iterator_to(leaving));
    has_served_ = has_served_ || won;
    if (was_first && !empty() && first().parked_) {
        places_.front().expects_queue = won || leaving.expects_queue;
        operations.nudge(first().call_);
    }
}

} // namespace redlock::core
