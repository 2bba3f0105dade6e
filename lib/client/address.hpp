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

/// A number is a port of the host before it, as in `host 7001` and `host:7001,7002`.
std::vector<std::string> attach_ports(const std::vector<std::string>& all);

} // namespace redlock::detail
