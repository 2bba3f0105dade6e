#pragma once

#include "core/base/settings.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace redlock::detail {

/// Throws `redlock::error`, which names a bad address by its position: it may hold a password.
std::vector<core::node_address> parse_addresses(const std::vector<std::string>& nodes);

inline constexpr const char* settings_advice =
    "is a connection string with password= or ssl=, whose TLS form here starts with rediss://";

/// As in Azure's host:6380,password=...,ssl=True.
bool has_settings(std::string_view text);

bool is_separator(char each);
bool is_sentinel_address(std::string_view text);

} // namespace redlock::detail
