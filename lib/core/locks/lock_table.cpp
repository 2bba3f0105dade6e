#include "core/locks/lock_table.hpp"

#include "core/locks/holding.hpp"
#include "core/locks/scheduler.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

namespace redlock::core {

tenure* lock_table::tenure_of(std::string_view key) const {
    if (tenures_.empty()) // Then no key is worth hashing.
        return nullptr;
    const auto found = tenures_.find(key);
    return found != tenures_.end() ? found->second.get() : nullptr;
}

const line* lock_table::line_for_lock(std::string_view key) const {
    const auto found = lines_.find({key, false});
    return found != lines_.end() ? &found->second : nullptr;
}

void lock_table::join_line(line_place& newcomer) {
    if (const std::optional<owner>& who = newcomer.asked().owner)
        waiting_owners_.emplace(*who, newcomer.asked().key, newcomer.call());
    lines_[line_key(newcomer)].join(newcomer, tenure_of(newcomer.asked().key) != nullptr);
}

void lock_table::leave_line(line_place& leaving, bool won) {
    if (const std::optional<owner>& who = leaving.asked().owner) {
        const std::string_view key = leaving.asked().key;
        waiting_owners_.erase({*who, key, leaving.call()});
        // Its other calls can now re-enter.
        const auto end =
            waiting_owners_.upper_bound({*who, key, std::numeric_limits<call_id>::max()});
        for (auto other = waiting_owners_.lower_bound({*who, key, no_call}); won && other != end;
             ++other)
            operations_->nudge(std::get<call_id>(*other));
    }
    const auto found = lines_.find(line_key(leaving));
    const bool was_first = &found->second.first() == &leaving;
    found->second.leave(leaving, won, *operations_);
    if (!was_first)
        return;
    line rest = std::move(found->second);
    lines_.erase(found);
    if (!rest.empty()) {
        const line_id key = line_key(rest.first());
        lines_.emplace(key, std::move(rest));
    }
}

bool lock_table::try_unpark(const line_place& waiter) {
    line& waiting = line_of(waiter);
    const tenure* current = tenure_of(waiter.asked().key);
    if (&waiting.first() != &waiter || (current != nullptr && current->serves(waiting)))
        return false;
    waiting.unpark_first();
    end_tenure(waiter.asked().key);
    return true;
}

std::uint16_t lock_table::turns_after(const line_place& winner) {
    constexpr std::uint16_t most = 1024;
    if (winner.asked().lingers())
        return most;
    if (!winner.is_linked() || winner.asked().shared)
        return 0;
    return static_cast<std::uint16_t>(
        std::min<std::uint64_t>(line_of(winner).turns_after(winner), most));
}

/// An earlier tenure may be left from a grant whose loss has not been noticed yet.
void lock_table::begin_tenure(node_set& nodes, holding& held, const grant& won,
                              const line_place& winner) {
    end_tenure(winner.asked().key);
    auto begun = std::make_unique<tenure>(*operations_, *this, nodes, held, won, winner);
    const std::string_view key = begun->key();
    tenures_.emplace(key, std::move(begun));
    held.on_tenure_begun();
}

void lock_table::end_tenure(std::string_view key) {
    const auto found = tenures_.find(key);
    if (found == tenures_.end())
        return;
    const std::unique_ptr<tenure> ended = std::move(found->second);
    tenures_.erase(found);
    ended->held().on_tenure_ended();
    if (const line* waiting = line_for_lock(key);
        waiting != nullptr && waiting->first().is_parked())
        operations_->nudge(waiting->first().call());
}

void lock_table::end_tenures() {
    std::vector<std::string_view> keys;
    keys.reserve(tenures_.size());
    for (const auto& each : tenures_)
        keys.push_back(each.first);
    for (const std::string_view key : keys)
        end_tenure(key);
}

bool lock_table::pass_on(std::string_view key) {
    tenure& current = *tenures_.at(key);
    const line* waiting = line_for_lock(key);
    if (waiting != nullptr && current.serves(*waiting)) {
        current.count_turn();
        operations_->find(waiting->first().call())->on_turn(current.held());
        return true;
    }
    if (waiting == nullptr && current.go_idle())
        return true;
    end_tenure(key);
    return false;
}

holding* lock_table::take_idle(const acquire_request& asked) {
    tenure* current = tenure_of(asked.key);
    if (current == nullptr || !current->held().is_idle())
        return nullptr;
    if (!current->admits(asked)) {
        end_tenure(asked.key);
        return nullptr;
    }
    current->count_turn();
    return &current->held();
}

void lock_table::add_owner(const owner& who, std::string_view key, holding& held) {
    owned_.erase({who, key}); // The owner may have lost an earlier lease, and not released it yet.
    owned_.emplace(std::pair{who, key}, &held);
}

void lock_table::remove_owner(const owner& who, std::string_view key, const holding& held) {
    if (const auto listed = owned_.find({who, key});
        listed != owned_.end() && listed->second == &held)
        owned_.erase(listed);
}

holding* lock_table::owned_for(const acquire_request& asked) const {
    if (!asked.owner || asked.adopts)
        return nullptr;
    const std::string wanted = asked.slots != 0 ? asked.slot_prefix() : asked.key;
    const auto next = owned_.lower_bound({*asked.owner, wanted});
    if (next == owned_.end() || next->first.first != *asked.owner)
        return nullptr;
    const std::string_view key = next->first.second;
    const bool matches = asked.slots != 0 ? key.starts_with(wanted) : key == wanted;
    return matches ? next->second : nullptr;
}

} // namespace redlock::core
