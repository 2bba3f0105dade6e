#pragma once

// Every argument has a length prefix, so no name or label is ever syntax.

#include <spdlog/fmt/fmt.h>

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

namespace redlock::wire {

inline void write_header(std::string& out, char type, std::size_t size) {
    const fmt::format_int digits{size};
    out += type;
    out.append(digits.data(), digits.size());
    out += "\r\n";
}

inline void write_argument(std::string& out, std::string_view text) {
    write_header(out, '$', text.size());
    out += text;
    out += "\r\n";
}

void write_argument(std::string& out, std::integral auto number) {
    const fmt::format_int digits{number};
    write_argument(out, std::string_view{digits.data(), digits.size()});
}

void write_arguments(std::string& out, const auto&... arguments) {
    (write_argument(out, arguments), ...);
}

void write_command(std::string& out, const auto&... arguments) {
    write_header(out, '*', sizeof...(arguments));
    write_arguments(out, arguments...);
}

} // namespace redlock::wire
