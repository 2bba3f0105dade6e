#pragma once

// What a waiter leaves in a queue, and what a node publishes when it hands the lock over.

#include "wire/reply_reader.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::wire {

/// A node echoes this, and reads only the fence in it.
struct wait_request {
    std::uint64_t call = 0;
    std::uint64_t attempt = 0; ///< Stands for the value.
    std::chrono::nanoseconds started{};

    // To what the node raises which counter when it grants the lock. Zero for none.
    std::uint32_t counter = 0;
    std::uint64_t fence = 0;
};

/// With no channel, the waiter is granted the lock without a notice.
std::string write_terms(std::chrono::milliseconds granted_ttl, const wait_request& asked,
                        std::string_view channel);

struct grant_notice {
    wait_request request;               ///< The last that the node saw.
    std::chrono::milliseconds lifetime; ///< From when it saw that.
    std::string epoch;

    /// The marker's PTTL. A client of format 1 that hands the lock on leaves it out.
    std::optional<std::chrono::milliseconds> countdown;

    /// Before it was raised. Only with a countdown.
    std::uint64_t counter;
};

// These read a reply on a subscribed connection, and throw `protocol_error`.
bool is_subscription(const reply& from);

/// Empty if it only checks whether anyone listens.
std::string_view read_message(const reply& from);

grant_notice read_notice(std::string_view text);

} // namespace redlock::wire
