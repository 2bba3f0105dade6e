#include "core/nodes/pipeline.hpp"

#include "wire/lock_value.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

answer read_ownership(const wire::element& from) {
    return wire::read_integer(from) % 2 == 1 ? answer::granted : answer::absent;
}

holder read_holder(std::span<const wire::element> sighting) {
    holder seen = wire::read_value(wire::read_text(sighting[1]));
    seen.expires_in = wire::within_a_century(wire::read_integer(sighting[0]));
    seen.count = static_cast<std::size_t>(wire::read_integer(sighting[2]));
    return seen;
}

/// Zero for a reply that is not cut into equal parts.
std::size_t elements_per_lock(const round& asked) {
    if (asked.asks<ask::wait>())
        return 5;
    if (asked.asks<ask::revoke, ask::inspect>())
        return 4;
    return asked.asks<ask::acquire, ask::fill>() || wire::lists(asked.request()) ? 0 : 1;
}

} // namespace

void pipeline::expect(const batch& sent) {
    for (const auto& [rounds, purpose] : sent.commands())
        commands_.push_back({step::locks, rounds, {}, purpose});
    rounds_.insert(rounds_.end(), sent.rounds().begin(), sent.rounds().end());
}

step pipeline::next() const {
    if (commands_.empty())
        throw wire::protocol_error{wire::protocol_error::kind::unasked};
    return commands_.front().step;
}

std::vector<round_ptr> pipeline::pop() {
    const auto end = rounds_.begin() + static_cast<std::ptrdiff_t>(commands_.front().rounds);
    std::vector<round_ptr> served{rounds_.begin(), end};
    rounds_.erase(rounds_.begin(), end);
    commands_.pop_front();
    return served;
}

/// If the semaphore's name is taken, each round but a release gets `conflict`. Only a node's first
/// answer counts, so this overrides the reply about the slot itself.
void pipeline::read_occupation(const wire::reply& from) {
    const bool refused = from.type != wire::reply_type::integer;
    const auto sighting = refused ? wire::read_array(from, 4) : std::span<const wire::element>{};
    for (std::size_t left = commands_.front().rounds; left != 0; --left, rounds_.pop_front()) {
        round& asked = *rounds_.front();
        if (!refused || asked.asks<ask::release>())
            continue;
        node_detail said{node_, "the name is a key that is not a lock"};
        if (sighting[1].type != wire::reply_type::nil && wire::read_integer(sighting[0]) >= 0) {
            said.holder = read_holder(sighting);
            said.text = said.holder->kind == key_kind::semaphore
                            ? fmt::format("it has {} slots there, not {}", said.holder->slots,
                                          asked.claim().slots)
                            : "it is a lock without slots";
        }
        asked.add(std::move(said));
        asked.record(node_, answer::conflict);
    }
    commands_.pop_front();
}

/// The rounds' votes are still held back, so a bad counter becomes their answer instead.
void pipeline::read_counters(const wire::reply& from) {
    for (const wire::element& counter : wire::read_array(from, commands_.front().rounds)) {
        if (read_counter(*rounds_.front(), counter) != answer::granted)
            rounds_.front()->record(node_, answer::failed);
        rounds_.pop_front();
    }
    commands_.pop_front();
}

std::vector<round_ptr> pipeline::read_answers(const wire::reply& from, bool& waiters) {
    switch (commands_.front().purpose) {
    case batch::purpose::locks:
        return read_locks(from, waiters);
    case batch::purpose::occupy:
        read_occupation(from);
        break;
    case batch::purpose::set:
        held_votes_.push_back(
            {rounds_.front(), wire::read_set(from) ? answer::granted : answer::held});
        rounds_.pop_front();
        commands_.pop_front();
        break;
    case batch::purpose::counters:
        read_counters(from);
        break;
    }
    return {};
}

std::vector<round_ptr> pipeline::read_locks(const wire::reply& from, bool& waiters) {
    const std::size_t count = commands_.front().rounds;
    const bool all_released =
        rounds_.front()->asks<ask::release>() && from.type == wire::reply_type::integer;
    const std::size_t width = all_released ? 0 : elements_per_lock(*rounds_.front());
    const auto results =
        width != 0 ? wire::read_array(from, width * count) : std::span<const wire::element>{};

    if (rounds_.front()->asks<ask::release>())
        waiters = !all_released || from.integer < 0;

    std::vector<round_ptr> unfinished;
    // A round leaves the queue only after its part was read, in case that throws.
    for (std::size_t i = 0; i != count; ++i, rounds_.pop_front()) {
        round& asked = *rounds_.front();
        const answer given = all_released
                                 ? answer::granted
                                 : read_answer(asked, from, results.subspan(width * i, width));
        if (asked.asks<ask::release>()) {
            if (!all_released && results[i].integer > 1)
                unfinished.push_back(rounds_.front());
            asked.record(node_, given);
        } else if (!asked.asks<ask::fill>()) {
            held_votes_.push_back({std::move(rounds_.front()), given});
        }
    }
    commands_.pop_front();
    return unfinished;
}

answer pipeline::read_answer(round& asked, const wire::reply& whole,
                             std::span<const wire::element> part) const {
    if (asked.asks<ask::acquire, ask::fill>())
        return wire::read_set(whole) ? answer::granted : answer::held;
    if (asked.asks<ask::take, ask::confirm>())
        return read_counter(asked, part.front());
    if (asked.asks<ask::renew>() && part.front().type == wire::reply_type::string) {
        asked.add({.node = node_, .holder = wire::read_value(part.front().text)});
        return answer::absent;
    }
    if (asked.asks<ask::append, ask::record, ask::release, ask::swap, ask::renew, ask::recall>())
        return read_ownership(part.front());
    if (!wire::lists(asked.request()))
        return read_sighting(asked, part);
    asked.add({.node = node_, .scanned = wire::read_scan(whole)});
    return answer::granted;
}

answer pipeline::read_counter(round& asked, const wire::element& from) const {
    const std::int64_t counter = wire::read_integer(from);
    if (counter == -1)
        return answer::held;
    if (counter < 0 || std::cmp_greater_equal(counter, wire::fence_limit - 1)) {
        asked.add({node_, "its fence counter is out of range"});
        return answer::failed;
    }
    asked.see_counter(static_cast<std::uint64_t>(counter));
    return answer::granted;
}

answer pipeline::read_sighting(round& asked, std::span<const wire::element> sighting) const {
    constexpr std::int64_t no_key = -2;
    const std::int64_t left = wire::read_integer(sighting[0]);
    const wire::element& value = sighting[1];
    asked.see_ticket(wire::read_integer(sighting[3]) % std::int64_t{wire::fence_limit});
    if (left == no_key)
        return answer::absent;
    if (value.type == wire::reply_type::nil) {
        asked.add({node_, "the key is of another type"});
        return answer::conflict;
    }
    if (left < 0) {
        asked.add({node_, "the key never expires"});
        return answer::conflict;
    }
    holder seen = read_holder(sighting);
    if (seen.kind == key_kind::semaphore && asked.asks<ask::wait>()) {
        asked.add({.node = node_, .holder = std::move(seen)});
        return answer::conflict;
    }
    const bool is_ours = asked.asks<ask::wait>() && seen.value == asked.claim().value;
    asked.add({.node = node_, .holder = std::move(seen)});
    return is_ours ? read_counter(asked, sighting[4]) : answer::held;
}

void pipeline::confirm_votes(vote_window counted) {
    for (const auto& [asked, given] : held_votes_) {
        // A refused SET leaves nothing to release.
        if (given == answer::held && asked->asks<ask::acquire, ask::take>() &&
            asked->claim().slots == 0)
            asked->claim().written.reset(node_);

        // A renewal's `absent` counts even from a recovering node: the key is missing whatever the
        // node forgot, and must be repaired.
        const bool counts = asked->started() >= counted.from ||
                            (asked->asks<ask::renew>() && given == answer::absent);
        const bool is_unannounced = given == answer::granted && asked->started() > counted.until &&
                                    !asked->asks<ask::scan, ask::sift>();
        if (counts)
            asked->record(node_, is_unannounced ? answer::interrupted : given);
        else
            asked->record(node_, answer::recovering);
    }
    held_votes_.clear();
}

void pipeline::discard_votes(answer instead) {
    for (const vote& held : held_votes_)
        held.round->record(node_, instead);
    held_votes_.clear();
}

void pipeline::answer_all(answer given) {
    for (const vote& held : held_votes_)
        held.round->record(node_, given);
    for (const round_ptr& asked : rounds_)
        asked->record(node_, given);
}

std::deque<round_ptr> pipeline::clear() {
    commands_.clear();
    held_votes_.clear();
    return std::exchange(rounds_, {});
}

} // namespace redlock::core
