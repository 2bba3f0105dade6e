#pragma once

#include "core/base/settings.hpp"
#include "core/base/time.hpp"
#include "core/locks/commands.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::core {

/// How a lease is to be kept once it is granted.
struct lease_terms {
    milliseconds ttl{};
    bool auto_renew = true;
    std::optional<duration> max_hold{};
};

/// A call for a lease, after checking.
struct acquire_request {
    // These throw `redlock::error`.
    acquire_request(const settings& defaults, std::string_view name, detail::saved_options options,
                    bool waits, time_point now);
    static acquire_request to_adopt(const settings& defaults, adopt_command asked, time_point now);

    [[nodiscard]] key_kind kind() const noexcept {
        return shared ? key_kind::shared : key_kind::lease;
    }

    [[nodiscard]] bool lingers() const noexcept { return linger != duration{}; }

    /// Whether one grant can serve both requests. Their tasks must match too, since the grant's
    /// value shows the task to other clients.
    [[nodiscard]] bool can_follow(const acquire_request& other) const noexcept {
        return takes_turns && other.takes_turns && terms.ttl == other.terms.ttl &&
               linger == other.linger && fence == other.fence && shared == other.shared &&
               task == other.task;
    }

    /// What the keys of a semaphore's slots start with.
    [[nodiscard]] std::string slot_prefix() const { return key + std::string{slot_infix}; }

    std::string key;
    std::string task;
    lease_terms terms;
    time_point deadline;
    duration linger{};
    bool fence;
    bool shared;
    bool wait;

    /// Whether the call can use a grant that was won a moment earlier for another caller. A lease
    /// that does not renew itself, or has a `max_hold`, cannot: its time counts from its own
    /// request.
    bool takes_turns : 1 = false;

    /// Whether a job asks, in order to claim a tick.
    bool is_for_tick : 1 = false;

    /// If the key is one slot of a semaphore, the semaphore's number of slots.
    std::uint16_t slot_of = 0;

    /// If the call asks for any free slot of a semaphore, the semaphore's number of slots.
    std::uint16_t slots = 0;

    std::optional<redlock::owner> owner;

    /// The exported value to take over, if any.
    std::shared_ptr<const std::string> adopts{};
};

} // namespace redlock::core
