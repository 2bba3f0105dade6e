#include "core/locks/scheduler.hpp"

#include "core/locks/lease_state.hpp"

namespace redlock::core {

void scheduler::retire(operation& finished) {
    alarms_.set(finished, never);
    node_watchers_.erase(finished.id());
    sleepers_.erase(finished.id());
    clock_watchers_.erase(finished.id());
    const auto entry = operations_.find(finished.id());
    retired_.push_back(std::move(entry->second));
    operations_.erase(entry);
}

operation* scheduler::find(call_id id) const {
    const auto entry = operations_.find(id);
    return entry == operations_.end() ? nullptr : entry->second.get();
}

lease_calls* scheduler::find_lease(lease_id id) const {
    operation* found = find(id.holding);
    lease_calls* lease = found != nullptr ? found->as_lease() : nullptr;
    return lease != nullptr && lease->has_entry(id.entry) ? lease : nullptr;
}

bool scheduler::holds_locks() const {
    return std::ranges::any_of(operations_,
                               [](const auto& entry) { return entry.second->holds_lock(); });
}

void scheduler::tell_all(const std::function<void(operation&)>& tell) {
    std::vector<call_id> ids;
    ids.reserve(size());
    for (const auto& entry : operations_)
        ids.push_back(entry.first);
    std::ranges::sort(ids); // The map's order would differ between runs.
    for (const call_id id : ids) {
        if (operation* pending = find(id))
            tell(*pending);
    }
}

void scheduler::nudge_all(std::set<call_id>& waiting) {
    nudged_.insert(nudged_.end(), waiting.begin(), waiting.end());
    waiting.clear();
}

void scheduler::deliver_news() {
    while (has_news()) {
        for (outcome& result : std::exchange(inner_outcomes_, {}))
            deliver_inner(result);
        for (const call_id id : std::exchange(nudged_, {})) {
            if (operation* nudged = find(id))
                nudged->on_news();
        }
    }
}

void scheduler::deliver_inner(outcome& result) {
    const auto caller = inner_callers_.find(result.call);
    operation* waiting = find(caller->second);
    inner_callers_.erase(caller);
    if (waiting != nullptr)
        waiting->on_inner_outcome(result);
    if (lease_calls* unclaimed = result.lease ? find_lease(result.lease->id()) : nullptr)
        unclaimed->release(no_call, result.lease->id().entry);
}

call_id scheduler::new_inner_call(call_id caller) {
    inner_callers_.emplace(next_inner_call_, caller);
    return next_inner_call_++;
}

void scheduler::complete(outcome result) {
    if (result.call >= first_inner_call)
        inner_outcomes_.push_back(std::move(result));
    else if (result.call != no_call)
        outcomes_.push_back(std::move(result));
}

} // namespace redlock::core
