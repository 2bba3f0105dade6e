#include "core/locks/semaphore.hpp"

#include "core/locks/acquisition.hpp"
#include "core/locks/scheduler.hpp"
#include "core/nodes/diagnosis.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {

std::string semaphore::key_of(std::size_t slot) const {
    return asked().slot_prefix() + std::to_string(slot);
}

void semaphore::advance() {
    if (!calls_.empty() || undecided_inspections_ != 0)
        return;
    change_nodes();
    if (!refusal_) {
        ask_for(key_of(first_slot_));
    } else if (!free_keys_.empty()) {
        std::swap(free_keys_[random().below(free_keys_.size())], free_keys_.back());
        ask_for(std::move(free_keys_.back()));
        free_keys_.pop_back();
    } else if (surveyed_ != slots() && (surveyed_ == 0 || !is_behind_others())) {
        survey();
    } else if (!asked().wait) {
        fail(*refusal_);
    } else if (may_queue()) {
        waiting_ = true;
        for (std::size_t slot = 0; slot != slots(); ++slot)
            ask_for(key_of(slot));
    } else {
        place().expects_queue = true;
        surveyed_ = 0; // Slots may be free by its turn.
        refusal_.reset();
    }
}

/// A waiter that is not first in its line looks at only a few slots. Otherwise each of a crowd of
/// waiters would look at all of them.
bool semaphore::is_behind_others() {
    return asked().wait && &table().line_of(place()).first() != &place();
}

void semaphore::ask_for(std::string key) {
    acquire_request one = asked();
    one.key = std::move(key);
    one.slot_of = std::exchange(one.slots, 0);
    one.wait = waiting_;
    one.deadline = never;
    calls_.push_back(new_inner_call());
    operations().launch<acquisition>(calls_.back(), services(), std::move(one));
}

void semaphore::survey() {
    undecided_inspections_ = std::min(slots() - surveyed_, std::max<std::size_t>(4, 4 * surveyed_));
    while (inspections_.size() != undecided_inspections_) {
        inspections_.push_back(
            watch(nodes().inspect(key_of((first_slot_ + ++surveyed_) % slots()))));
    }
}

void semaphore::on_progress(round& from, std::size_t /*node*/) {
    const answers& given = from.answers();
    const bool blocked = obstacle(given).has_value();
    if (!blocked && !given.has_quorum(answer::held, answer::absent))
        return;
    from.report_to(nullptr);
    if (!blocked && given.count(answer::absent) != 0)
        free_keys_.push_back(from.claim().key);
    if (--undecided_inspections_ == 0) {
        inspections_ = std::vector<watched_round>{};
        resume();
    }
}

void semaphore::on_inner_outcome(outcome& result) {
    std::erase(calls_, result.call);
    if (result.lease) {
        withdraw();
        if (asked().wait && !waiting_)
            table().line_of(place()).unpark_some(operations());
        complete({.call = id(), .lease = std::move(result.lease)});
        return succeed();
    }
    refusal_ = std::make_unique<report>(*result.report);
    if (refusal_->code == errc::busy)
        refusal_->detail = "all its slots are taken, and this is one of them";
    const bool may_pass =
        refusal_->code == errc::busy ||
        (asked().wait && (refusal_->code == errc::no_quorum || refusal_->code == errc::recovering));
    if (waiting_ || !may_pass)
        return fail(*refusal_);
    resume();
}

std::optional<report> semaphore::obstacle_so_far() const {
    const operation* waiter = waiting_ ? operations().find(calls_.front()) : nullptr;
    std::optional<report> newer = waiter != nullptr ? waiter->obstacle_so_far() : std::nullopt;
    if (newer && newer->code != errc::timed_out)
        return newer;
    return refusal_ ? std::optional{*refusal_} : std::nullopt;
}

/// A slot that is won meanwhile finds this call gone, and is released.
void semaphore::withdraw() {
    inspections_.clear();
    for (const call_id call : std::exchange(calls_, {})) {
        if (operation* pending = operations().find(call))
            pending->cancel(call);
    }
}

} // namespace redlock::core
