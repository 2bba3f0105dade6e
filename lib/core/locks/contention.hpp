#pragma once

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace redlock::core {

/// Remembers a few keys that were lately waited for, so that the next acquire can skip a SET that
/// would fail. A wrong guess costs no round trip.
class contention {
public:
    void note(std::string_view key, bool had_to_wait) noexcept {
        constexpr unsigned leases_to_forget = 4;
        ever_waited_ = ever_waited_ || had_to_wait;
        if (!ever_waited_)
            return;
        const std::size_t hash = boost::hash_value(key);
        entry& known = entries_.at(hash % entries_.size());
        if (had_to_wait)
            known = {hash, leases_to_forget};
        else if (known.hash == hash && known.leases_left != 0)
            --known.leases_left;
    }

    [[nodiscard]] bool was_seen(std::string_view key) const noexcept {
        if (!ever_waited_)
            return false;
        const std::size_t hash = boost::hash_value(key);
        const entry& known = entries_.at(hash % entries_.size());
        return known.hash == hash && known.leases_left != 0;
    }

    void note_try(bool was_refused) noexcept {
        tries_to_forget_ = was_refused ? 16 : tries_to_forget_ - std::min(tries_to_forget_, 1U);
    }

    /// Whether one of the latest tries was refused, on any key. A wrong guess costs a script call.
    [[nodiscard]] bool expects_refusal() const noexcept { return tries_to_forget_ != 0; }

private:
    struct entry {
        std::size_t hash = 0;
        unsigned leases_left = 0;
    };

    std::array<entry, 64> entries_{};
    unsigned tries_to_forget_ = 1;
    bool ever_waited_ = false; ///< Until then, no key is worth hashing.
};

} // namespace redlock::core
