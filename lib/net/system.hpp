#pragma once

// What the core needs from the operating system.

#include "core/base/time.hpp"

#include <boost/asio/any_io_executor.hpp>

namespace redlock::core {
struct identity;
} // namespace redlock::core

namespace redlock::net {

/// Keeps running while the machine is suspended, as the keys on the nodes keep expiring.
core::time_point steady_now() noexcept;

core::instant now() noexcept;

/// For completions that have no other executor. Its thread starts at the first call.
const boost::asio::any_io_executor& last_resort_executor();

/// With fresh random bits at every call, so a forked process gets its own.
core::identity new_identity();

} // namespace redlock::net
