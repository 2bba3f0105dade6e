#pragma once

// The checks and errors that every layer shares.

#include <redlock/error.hpp>
#include <redlock/options.hpp>

#include <chrono>
#include <string>
#include <string_view>

namespace redlock {

/// Far beyond any real use, and far enough below the clock's range for sums to be safe.
inline constexpr interval longest_interval = std::chrono::days{365};

/// Throws `redlock::error` with `errc::invalid_option`.
[[noreturn]] void refuse_option(std::string why);

/// Refuses a length of time unless it is from 1 ms to `longest_interval`.
std::chrono::nanoseconds checked_length(std::string_view option, interval given);

/// Refuses a text of more than `limit` bytes.
void check_size(std::string_view option, std::size_t size, std::size_t limit);

/// `boost::asio::error::operation_aborted`, for code that does not include Asio.
error_code aborted() noexcept;

} // namespace redlock
