#pragma once

#include <redlock/options.hpp>

#include <filesystem>

namespace redlock::cli {

/// Throws `usage_error` for a bad file. A regular file is read again at each connection.
decltype(client_options::credentials) credentials_from(const std::filesystem::path& file);

} // namespace redlock::cli
