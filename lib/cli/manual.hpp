#pragma once

// Both are made from the table of options, so that they cannot fall behind it.

#include <string>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;      // NOLINT(readability-identifier-naming)
} // namespace CLI

namespace redlock::cli {

std::string man_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);

} // namespace redlock::cli
