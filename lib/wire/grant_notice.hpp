#pragma once

// What a waiter leaves in a queue, and what a node publishes when it hands the lock over.

#include "wire/reply_reader.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::wire {

/// Identifies a waiter's poll. A node echoes it in the notice, and reads only the fence in it.
struct wait_request {
    std::uint64_t call = 0;
    std::uint64_t attempt = 0; ///< Identifies the waiter's current value.
    std::chrono::nanoseconds started{};

    // When the node grants the lock, it raises `counter` to `fence`. A fence of zero means none.
    std::uint32_t counter = 0;
    std::uint64_t fence = 0;
};

/// With no channel, the waiter is granted the lock without a notice.
std::string write_terms(std::chrono::milliseconds granted_ttl, const wait_request& asked,
                        std::string_view channel);

struct grant_notice {
    wait_request request;               ///< The waiter's last poll that the node saw.
    std::chrono::milliseconds lifetime; ///< Of the key, from when the node saw that poll.
    std::string epoch;

    /// The marker's PTTL. Missing if the hand-off was made by a script of version 0.1.0.
    std::optional<std::chrono::milliseconds> countdown;

    /// The fence counter before the node raised it. Meaningful only if `countdown` is set.
    std::uint64_t counter;
};

// These read a reply on a subscribed connection, and throw `protocol_error`.
bool is_subscription(const reply& from);

/// The message's text. It is empty when a node only checks whether the waiter is subscribed.
std::string_view read_message(const reply& from);

grant_notice read_notice(std::string_view text);

} // namespace redlock::wire
