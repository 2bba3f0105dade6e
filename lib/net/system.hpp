#pragma once

// What the core needs from the operating system.

#include "core/engine.hpp"
#include "core/time.hpp"

namespace redlock::net {

/// Keeps running while the machine is suspended, as the keys on the nodes keep expiring.
core::time_point steady_now() noexcept;

core::instant now() noexcept;

/// With fresh random bits at every call, so a forked process gets its own.
core::identity new_identity();

} // namespace redlock::net
