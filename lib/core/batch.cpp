#include "core/batch.hpp"

namespace redlock::core {

void batch::encode(const std::vector<round_ptr>& rounds) {
    if (rounds == given_)
        return;
    clear();
    given_ = rounds;

    using enum action;

    for (const action kind :
         {release, acquire, swap, repair, fence, renew, revoke, inspect, scan}) {
        const bool shares_a_call =
            kind != acquire && kind != repair && kind != revoke && kind != scan;
        for (const round_ptr& next : rounds) {
            const request& asked = next->request();
            if (asked.action != kind)
                continue;
            if (next->isolated())
                write_command(kind);
            ordered_.push_back(next.get());
            locks_.push_back({asked.claim->key, asked.claim->value, asked.ttl, asked.fence,
                              asked.claim->replaces});
            if (!shares_a_call || next->isolated() || locks_.size() == wire::max_locks_per_script)
                write_command(kind);
        }
        write_command(kind);
    }
}

void batch::clear() noexcept {
    given_.clear();
    ordered_.clear();
    commands_.clear();
    bytes_.clear();
    asks_for_votes_ = false;
}

void batch::write_command(action kind) {
    if (locks_.empty())
        return;
    switch (kind) {
    case action::release:
        wire::write_release(bytes_, locks_);
        break;
    case action::acquire:
    case action::repair:
        wire::write_set(bytes_, locks_.front());
        break;
    case action::fence:
        wire::write_fence(bytes_, settings_->fences_key, locks_);
        break;
    case action::renew:
        wire::write_renew(bytes_, locks_);
        break;
    case action::swap:
        wire::write_swap(bytes_, locks_);
        break;
    case action::revoke:
        wire::write_revoke(bytes_, locks_.front());
        break;
    case action::scan:
        wire::write_scan(bytes_, locks_.front().key, locks_.front().value);
        break;
    case action::inspect:
        wire::write_inspect(bytes_, locks_);
        break;
    }
    asks_for_votes_ = asks_for_votes_ || (kind != action::release && kind != action::repair);
    commands_.push_back(locks_.size());
    locks_.clear();
}

} // namespace redlock::core
