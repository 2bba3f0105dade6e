#pragma once

#include "core/locks/commands.hpp"

#include <redlock/detail/call.hpp>

#include <boost/asio/cancellation_type.hpp>

namespace redlock::detail {

// The kinds of cancellation that a call can heed. Asio allows `total` only where cancelling
// leaves no trace.
inline constexpr asio::cancellation_type undoable = asio::cancellation_type::all;
inline constexpr asio::cancellation_type irreversible =
    asio::cancellation_type::terminal | asio::cancellation_type::partial;

constexpr bool heeds(asio::cancellation_type heeded, asio::cancellation_type given) noexcept {
    return (heeded & given) != asio::cancellation_type::none;
}

/// Whether the caller is a forked child's copy.
bool is_inherited(const caller& from) noexcept;

/// Hands a command to the caller's client, or completes it at once if that has gone.
void submit(const caller& from, core::command request, waiter awaiting = {},
            asio::cancellation_type heeded = undoable);

} // namespace redlock::detail
