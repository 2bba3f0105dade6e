#include "common/refusal.hpp"

#include <spdlog/fmt/fmt.h>

#include <cerrno>
#include <cmath>
#include <utility>

namespace redlock {

void refuse_option(std::string why) {
    throw error{{.code = errc::invalid_option, .detail = std::move(why)}};
}

std::chrono::nanoseconds checked_length(std::string_view option, interval given) {
    if (std::isnan(given.count()) || given < std::chrono::milliseconds{1} ||
        given > longest_interval) {
        refuse_option(
            fmt::format("{} is {:g} s; it must be from 1 ms to 365 days", option, given.count()));
    }
    return std::chrono::round<std::chrono::nanoseconds>(given);
}

void check_size(std::string_view option, std::size_t size, std::size_t limit) {
    if (size > limit)
        refuse_option(fmt::format("{} has {} bytes; the limit is {}", option, size, limit));
}

error_code aborted() noexcept {
    return {ECANCELED, boost::system::system_category()};
}

} // namespace redlock
