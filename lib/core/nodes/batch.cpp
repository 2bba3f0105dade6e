#include "core/nodes/batch.hpp"

#include "wire/lock_value.hpp"

#include <boost/mp11/algorithm.hpp>

#include <algorithm>

namespace redlock::core {

void batch::encode(const std::vector<round_ptr>& rounds, wire::server_hints known) {
    if (rounds == given_ && known.waiters == known_.waiters &&
        (known.scripts & scripts_) == (known_.scripts & scripts_))
        return;
    clear();
    given_ = rounds;
    known_ = known;

    std::bitset<std::variant_size_v<wire::request>> present;
    bool has_slots = false;
    for (const round_ptr& next : rounds) {
        present.set(next->request().index());
        has_slots = has_slots || next->claim().slots != 0;
    }

    constexpr std::size_t take_kind = boost::mp11::mp_find<wire::request, ask::take>::value;
    wire::lock_writer writer{bytes_, *keys_, known};
    for (std::size_t kind = 0; kind != present.size(); ++kind) {
        if (!present[kind])
            continue;
        if (has_slots)
            occupy(rounds, kind, writer);
        else if (kind == take_kind && set_then_raise(rounds, writer))
            continue;
        for (const round_ptr& next : rounds) {
            if (next->request().index() == kind)
                add(*next, writer);
        }
        end_command(writer);
    }
    scripts_ = writer.used();
}

/// A waiter does not occupy the name until it has won a slot, and confirms that.
void batch::occupy(const std::vector<round_ptr>& rounds, std::size_t kind,
                   wire::lock_writer& writer) {
    const claim* first = nullptr;
    const auto end_name = [&] {
        if (first == nullptr)
            return;
        writer.occupy(first->semaphore_key(), first->slots, locks_);
        commands_.push_back({locks_.size(), purpose::occupy});
        locks_.clear();
    };
    for (const round_ptr& next : rounds) {
        const claim& slot = next->claim();
        if (next->request().index() != kind || slot.slots == 0 || next->asks<ask::wait>())
            continue;
        if (first == nullptr || slot.slots != first->slots ||
            slot.semaphore_key() != first->semaphore_key() ||
            locks_.size() == wire::max_locks_per_script) {
            end_name();
            first = &slot;
        }
        enlist(*next);
    }
    end_name();
}

/// A counter is read after its key is set, so it shows the fence of any holder before. Were the key
/// to expire in between, the grant would come too late to be used.
///
/// This is used only for many fenced acquires at once, because it also raises the counter of a lock
/// that is refused. That costs the lock's waiters a second round trip.
bool batch::set_then_raise(const std::vector<round_ptr>& rounds, wire::lock_writer& writer) {
    constexpr std::size_t many = 8;
    std::vector<round*> takes;
    for (const round_ptr& next : rounds) {
        if (!next->asks<ask::take>())
            continue;
        if (wire::kind_of(next->claim().value) == key_kind::shared)
            return false;
        takes.push_back(next.get());
    }
    if (takes.size() < many)
        return false;
    for (std::span left{takes}; !left.empty(); locks_.clear()) {
        const std::span part = left.first(std::min(left.size(), wire::max_locks_per_script));
        left = left.subspan(part.size());
        for (round* next : part) {
            enlist(*next);
            writer.set(locks_.back(), std::get<ask::take>(next->request()).ttl);
            commands_.push_back({1, purpose::set});
        }
        writer.raise_counters(locks_);
        ordered_.insert(ordered_.end(), part.begin(), part.end());
        commands_.push_back({part.size(), purpose::counters});
    }
    asks_for_votes_ = true;
    return true;
}

void batch::enlist(round& next) {
    ordered_.push_back(&next);
    locks_.push_back({next.claim().key, next.claim().value, &next.request()});
}

void batch::add(round& next, wire::lock_writer& writer) {
    if (next.isolated())
        end_command(writer);
    enlist(next);
    asks_for_votes_ = asks_for_votes_ || !next.asks<ask::release, ask::fill>();
    if (next.isolated() || locks_.size() == wire::locks_per_command(next.request()))
        end_command(writer);
}

void batch::clear() noexcept {
    given_.clear();
    ordered_.clear();
    commands_.clear();
    bytes_.clear();
    asks_for_votes_ = false;
}

void batch::end_command(wire::lock_writer& writer) {
    if (locks_.empty())
        return;
    writer.write(locks_);
    commands_.push_back({locks_.size(), purpose::locks});
    locks_.clear();
}

} // namespace redlock::core
