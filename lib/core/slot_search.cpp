#include "core/slot_search.hpp"

#include "core/acquisition.hpp"
#include "core/context.hpp"
#include "core/diagnosis.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {

std::string slot_search::key_of(std::size_t slot) const {
    return asked().key + std::to_string(slot);
}

std::size_t slot_search::at_random(std::size_t limit) const {
    return shared().world.random.below(limit);
}

void slot_search::advance() {
    if (!calls_.empty() || undecided_looks_ != 0)
        return;
    if (!refusal_) {
        ask_for(key_of(first_slot_));
    } else if (!free_keys_.empty()) {
        std::swap(free_keys_[at_random(free_keys_.size())], free_keys_.back());
        ask_for(std::move(free_keys_.back()));
        free_keys_.pop_back();
    } else if (surveyed_ != asked().slots) {
        survey();
    } else if (!asked().wait) {
        fail(*refusal_);
    } else if (may_queue()) {
        waiting_ = true;
        for (std::size_t slot = 0; slot != asked().slots; ++slot)
            ask_for(key_of(slot));
    } else {
        surveyed_ = 0; // Slots may be free by its turn.
    }
}

void slot_search::ask_for(std::string key) {
    acquire_request one = asked();
    one.key = std::move(key);
    one.slots = 0;
    one.wait = waiting_;
    one.deadline = never;
    calls_.push_back(new_inner_call());
    shared().launch<acquisition>(calls_.back(), std::move(one));
}

void slot_search::survey() {
    undecided_looks_ = std::min(asked().slots - surveyed_, std::max<std::size_t>(4, 4 * surveyed_));
    while (looks_.size() != undecided_looks_) {
        auto next =
            std::make_shared<claim>(claim{key_of((first_slot_ + ++surveyed_) % asked().slots)});
        looks_.push_back(watch(shared().nodes.start({action::inspect, std::move(next)})));
    }
}

void slot_search::on_progress(round& from, std::size_t /*node*/) {
    const answers& given = from.answers();
    const bool blocked = obstacle(given).has_value();
    if (!blocked && given.count(answer::held, answer::absent) < quorum(given.size()))
        return;
    from.report_to(nullptr);
    if (!blocked && given.count(answer::absent) != 0)
        free_keys_.push_back(from.request().claim->key);
    if (--undecided_looks_ == 0) {
        looks_.clear();
        resume();
    }
}

void slot_search::on_inner_outcome(detail::outcome& result) {
    std::erase(calls_, result.call);
    if (result.grant) {
        withdraw();
        complete({.call = id(), .grant = std::move(result.grant)});
        return succeed();
    }
    refusal_ = *result.report;
    if (refusal_->code == errc::busy)
        refusal_->detail = "all its slots are taken, and this is one of them";
    const bool may_pass =
        refusal_->code == errc::busy ||
        (asked().wait && (refusal_->code == errc::no_quorum || refusal_->code == errc::recovering));
    if (waiting_ || !may_pass)
        return fail(*refusal_);
    resume();
}

std::optional<report> slot_search::obstacle_so_far() const {
    const auto* waiter =
        waiting_ ? dynamic_cast<const contender*>(shared().find(calls_.front())) : nullptr;
    const std::optional<report> newer =
        waiter != nullptr ? waiter->obstacle_so_far() : std::nullopt;
    return newer && newer->code != errc::timed_out ? newer : refusal_;
}

/// A slot that is won meanwhile finds this call gone, and is released.
void slot_search::withdraw() {
    looks_.clear();
    for (const call_id call : std::exchange(calls_, {})) {
        if (operation* pending = shared().find(call))
            pending->cancel(call);
    }
}

} // namespace redlock::core
