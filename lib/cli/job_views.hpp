#pragma once

// A job's runs, as text for people and as JSON for programs.

#include "cli/formats.hpp"

#include <redlock/history.hpp>

#include <span>
#include <string>

namespace redlock::cli {

std::string summary_of(const past_run& run);
json as_json(const past_run& run);

std::string runs_as_text(std::span<const past_run> runs);
std::string runs_as_json(std::span<const past_run> runs);

} // namespace redlock::cli
