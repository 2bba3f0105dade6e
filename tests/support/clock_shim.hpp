#pragma once

#include <chrono>

namespace redlock::support {

/// A server that has the shim steps its clock forward by this much at each such signal.
inline constexpr std::chrono::seconds clock_step{30};
inline constexpr int step_forward_signal = 40; // A real-time signal, which Redis does not use.

} // namespace redlock::support
