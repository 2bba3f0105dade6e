#pragma once

#include "checker/checker.hpp"
#include "checker/history.hpp"

#include <string>

namespace redlock::chaos {

/// An SVG picture of who held the lock, the faults, and the violations.
std::string draw_timeline(const std::string& title, const checker::history& run,
                          const checker::findings& found);

} // namespace redlock::chaos
