#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace redlock::wire {

/// The number at the start of a text. Zero if there is none, or if it does not fit.
template <class Number = std::int64_t>
Number leading_number(std::string_view text) noexcept {
    Number number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

} // namespace redlock::wire
