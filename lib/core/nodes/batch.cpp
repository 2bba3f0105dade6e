#include "core/nodes/batch.hpp"

namespace redlock::core {

void batch::encode(const std::vector<round_ptr>& rounds, wire::script_set cached) {
    if (rounds == given_ && (cached & scripts_) == (cached_ & scripts_))
        return;
    clear();
    given_ = rounds;
    cached_ = cached;

    std::bitset<std::variant_size_v<wire::request>> present;
    for (const round_ptr& next : rounds)
        present.set(next->request().index());

    wire::lock_writer writer{bytes_, settings_->keys, cached};
    for (std::size_t kind = 0; kind != present.size(); ++kind) {
        if (!present[kind])
            continue;
        for (const round_ptr& next : rounds) {
            if (next->request().index() == kind)
                add(*next, writer);
        }
        end_command(writer);
    }
    scripts_ = writer.used();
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
    commands_.push_back(locks_.size());
    locks_.clear();
}

} // namespace redlock::core
