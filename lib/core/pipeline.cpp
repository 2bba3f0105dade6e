#include "core/pipeline.hpp"

#include "wire/lock_value.hpp"
#include "wire/replies.hpp"

#include <utility>

namespace redlock::core {
namespace {

answer read_ownership(const wire::element& from) {
    return wire::read_integer(from) == 1 ? answer::granted : answer::absent;
}

} // namespace

void pipeline::expect(const batch& sent) {
    for (const std::size_t rounds : sent.commands())
        commands_.push_back({step::locks, rounds});
    rounds_.insert(rounds_.end(), sent.rounds().begin(), sent.rounds().end());
}

step pipeline::next() const {
    if (commands_.empty())
        throw wire::protocol_error{"a reply that nothing asked for"};
    return commands_.front().step;
}

std::vector<round_ptr> pipeline::pop() {
    const auto end = rounds_.begin() + static_cast<std::ptrdiff_t>(commands_.front().rounds);
    std::vector<round_ptr> served{rounds_.begin(), end};
    rounds_.erase(rounds_.begin(), end);
    commands_.pop_front();
    return served;
}

void pipeline::read_answers(const wire::reply& from) {
    const std::size_t count = commands_.front().rounds;
    const action kind = rounds_.front()->request().action;
    std::span<const wire::element> results;
    const bool all_released = kind == action::release && from.type == wire::reply_type::integer;
    if (kind == action::inspect || kind == action::revoke)
        results = wire::read_array(from, 2 * count);
    else if (kind != action::acquire && kind != action::repair && kind != action::scan &&
             !all_released)
        results = wire::read_array(from, count);

    // A round leaves the queue only after its part was read, in case that throws.
    for (std::size_t i = 0; i != count; ++i, rounds_.pop_front()) {
        round& asked = *rounds_.front();
        answer given = answer::pending;
        switch (kind) {
        case action::release:
            asked.record(node_, all_released ? answer::granted : read_ownership(results[i]));
            continue;
        case action::repair:
            wire::read_set(from);
            continue;
        case action::acquire:
            given = wire::read_set(from) ? answer::granted : answer::held;
            break;
        case action::fence:
            given = read_counter(asked, results[i]);
            break;
        case action::swap:
        case action::renew:
            given = read_ownership(results[i]);
            break;
        case action::scan:
            asked.add({.node = node_, .scanned = wire::read_scan(from)});
            given = answer::granted;
            break;
        case action::revoke:
        case action::inspect:
            given = read_sighting(asked, results[2 * i], results[(2 * i) + 1]);
            break;
        }
        held_votes_.push_back({std::move(rounds_.front()), given});
    }
    commands_.pop_front();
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

answer pipeline::read_sighting(round& asked, const wire::element& lifetime,
                               const wire::element& value) const {
    constexpr std::int64_t no_key = -2;
    const milliseconds left{wire::read_integer(lifetime)};
    if (left.count() == no_key)
        return answer::absent;
    if (value.type == wire::reply_type::nil) {
        asked.add({node_, "the key is not a string"});
        return answer::conflict;
    }
    if (left.count() < 0) {
        asked.add({node_, "the key never expires"});
        return answer::conflict;
    }
    holder seen = wire::read_value(wire::read_text(value));
    seen.expires_in = left;
    asked.add({.node = node_, .holder = std::move(seen)});
    return answer::held;
}

void pipeline::confirm_votes(time_point votes_from) {
    for (const auto& [asked, given] : held_votes_) {
        const request& what = asked->request();
        // A refused SET leaves nothing to release.
        if (given == answer::held && what.ttl != milliseconds{})
            what.claim->written.reset(node_);

        // That a renewal's key is missing is true whatever the node forgot, and calls for repair.
        const bool counts = asked->started() >= votes_from ||
                            (what.action == action::renew && given == answer::absent);
        asked->record(node_, counts ? given : answer::recovering);
    }
    held_votes_.clear();
}

void pipeline::discard_votes() {
    for (const vote& held : held_votes_)
        held.round->record(node_, answer::interrupted);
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
