#include "core/nodes/batch.hpp"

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

    wire::lock_writer writer{bytes_, *keys_, known};
    for (std::size_t kind = 0; kind != present.size(); ++kind) {
        if (!present[kind])
            continue;
        if (has_slots)
            occupy(rounds, kind, writer);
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
        commands_.push_back({locks_.size(), true});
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
        ordered_.push_back(next.get());
        locks_.push_back({slot.key, slot.value, &next->request()});
    }
    end_name();
}

void batch::add(round& next, wire::lock_writer& writer) {
    if (next.isolated())
        end_command(writer);
    ordered_.push_back(&next);
    locks_.push_back({next.claim().key, next.claim().value, &next.request()});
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
    commands_.push_back({locks_.size(), false});
    locks_.clear();
}

} // namespace redlock::core
