#pragma once

#include "core/base/settings.hpp"

#include <string>
#include <vector>

namespace redlock::detail {

/// Throws `redlock::error`, which names a bad address by its position: it may hold a password.
std::vector<core::node_address> parse_addresses(const std::vector<std::string>& nodes);

} // namespace redlock::detail
