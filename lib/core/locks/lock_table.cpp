#include "core/locks/lock_table.hpp"

#include "core/locks/scheduler.hpp"

#include <string>

namespace redlock::core {

void lock_table::leave_line(line_place& leaving, bool won, scheduler& operations) {
    const auto found = lines_.find(line_key(leaving));
    const bool was_first = &found->second.first() == &leaving;
    found->second.leave(leaving, won, operations);
    if (!was_first)
        return;
    line rest = std::move(found->second);
    lines_.erase(found);
    if (!rest.empty()) {
        const line_id key = line_key(rest.first());
        lines_.emplace(key, std::move(rest));
    }
}

bool lock_table::pass_on(const claim& held, bool is_valid, scheduler& operations) {
    const auto found = lines_.find({held.key, false});
    if (found == lines_.end() || !found->second.has_turn_on(held))
        return false;
    line& waiting = found->second;
    if (!is_valid || !gives_turns_ ||
        operations.env().now.steady >= waiting.turn_ends(waiting.first())) {
        waiting.end_tenure(operations);
        return false;
    }
    operations.find(waiting.first().call())->on_turn(waiting.take_turn());
    return true;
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
    if (!asked.owner || !asked.adopts.empty())
        return nullptr;
    const std::string wanted = asked.slots ? asked.slot_prefix() : asked.key;
    const auto next = owned_.lower_bound({*asked.owner, wanted});
    if (next == owned_.end() || next->first.first != *asked.owner)
        return nullptr;
    const std::string_view key = next->first.second;
    const bool matches = asked.slots ? key.starts_with(wanted) : key == wanted;
    return matches ? next->second : nullptr;
}

} // namespace redlock::core
