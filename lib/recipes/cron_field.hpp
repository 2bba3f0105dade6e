#pragma once

// One field of a cron expression, in lower case. All of this throws `std::invalid_argument`.

#include <spdlog/fmt/fmt.h>

#include <bitset>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::detail {

enum class cron_dialect : std::uint8_t {
    crontab, ///< Five fields.
    spring,  ///< Six, with the second first.
    quartz,  ///< With a year last, and Sunday as 1. AWS leaves out the second.
};

struct cron_field {
    /// Value `v` is bit `v - least`.
    using values = std::bitset<256>;

    [[nodiscard]] unsigned read_value(std::string_view text, std::string_view role = "") const;

    /// One of `*`, `?`, `a` or `a-b`, with an optional `/step`.
    [[nodiscard]] values read_item(std::string_view item) const;

    [[nodiscard]] std::vector<std::string> items_of(const std::string& list) const;
    [[nodiscard]] values read(const std::string& list) const;

    cron_dialect dialect;
    std::string_view label;
    unsigned least;
    unsigned most;
    std::span<const std::string_view> names{}; ///< Of the values from `least` on.
};

template <class... Arguments>
[[noreturn]] void refuse_cron(fmt::format_string<Arguments...> why, Arguments&&... arguments) {
    throw std::invalid_argument{fmt::format(why, std::forward<Arguments>(arguments)...)};
}

} // namespace redlock::detail
