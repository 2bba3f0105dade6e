#pragma once

// What the views have in common.

#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <nlohmann/json.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::cli {

using json = nlohmann::ordered_json;
using row = std::vector<std::string>;

std::string as_table(const std::vector<row>& rows, std::string_view indent = "");
std::string as_seconds(interval length);

/// ISO 8601, in UTC.
std::string as_text(std::chrono::system_clock::time_point time);

/// Approximate, since `time` may come from another machine's wall clock.
std::chrono::milliseconds age_of(std::chrono::system_clock::time_point time);

json as_json(const std::optional<holder>& who);

/// On one line. Bytes that are not UTF-8 are replaced.
std::string dump(const json& value);

} // namespace redlock::cli
