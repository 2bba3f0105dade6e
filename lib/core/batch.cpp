#include "core/batch.hpp"

namespace redlock::core {

void batch::encode(const std::vector<round_ptr>& rounds, wire::script_set cached) {
    if (rounds == given_ && (cached & scripts_) == (cached_ & scripts_))
        return;
    clear();
    given_ = rounds;
    cached_ = cached;

    using enum action;
    std::bitset<16> present;
    for (const round_ptr& next : rounds)
        present.set(static_cast<std::size_t>(next->request().action));

    wire::lock_writer writer{bytes_, settings_->keys, cached};
    for (const action kind :
         {wait, release, acquire, take, swap, fill, confirm, renew, revoke, inspect, scan}) {
        if (!present[static_cast<std::size_t>(kind)])
            continue;
        const bool shares_a_call =
            kind != acquire && kind != fill && kind != revoke && kind != scan;
        for (const round_ptr& next : rounds) {
            const request& asked = next->request();
            if (asked.action != kind)
                continue;
            if (next->isolated())
                write_command(kind, writer);
            ordered_.push_back(next.get());
            locks_.push_back(
                {asked.claim->key, asked.claim->value, asked.ttl, asked.number, asked.text});
            if (!shares_a_call || next->isolated() || locks_.size() == wire::max_locks_per_script)
                write_command(kind, writer);
        }
        write_command(kind, writer);
    }
    scripts_ = writer.used();
}

void batch::clear() noexcept {
    given_.clear();
    ordered_.clear();
    commands_.clear();
    bytes_.clear();
    asks_for_votes_ = false;
}

void batch::write_command(action kind, wire::lock_writer& writer) {
    if (locks_.empty())
        return;
    switch (kind) {
    case action::wait:
        writer.wait(locks_);
        break;
    case action::release:
        writer.release(locks_);
        break;
    case action::acquire:
    case action::fill:
        writer.set(locks_.front());
        break;
    case action::take:
        writer.take(locks_);
        break;
    case action::swap:
        writer.swap_values(locks_);
        break;
    case action::confirm:
        writer.confirm(locks_);
        break;
    case action::renew:
        writer.renew(locks_);
        break;
    case action::revoke:
        writer.revoke(locks_.front());
        break;
    case action::inspect:
        writer.inspect(locks_);
        break;
    case action::scan:
        writer.scan(locks_.front().key, locks_.front().value);
        break;
    }
    asks_for_votes_ = asks_for_votes_ || (kind != action::release && kind != action::fill);
    commands_.push_back(locks_.size());
    locks_.clear();
}

} // namespace redlock::core
