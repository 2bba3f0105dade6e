#include "testing/resp.hpp"

#include <spdlog/fmt/fmt.h>

#include <charconv>
#include <stdexcept>

namespace redlock::testing::resp {
namespace {

std::string encode_element(const wire::element& one) {
    switch (one.type) {
    case reply_type::integer:
        return fmt::format(":{}\r\n", one.integer);
    case reply_type::status:
        return fmt::format("+{}\r\n", one.text);
    case reply_type::error:
        return fmt::format("-{}\r\n", one.text);
    case reply_type::string:
        return fmt::format("${}\r\n{}\r\n", one.text.size(), one.text);
    default:
        return "$-1\r\n";
    }
}

void skip(std::string_view& bytes, std::string_view expected) {
    if (!bytes.starts_with(expected))
        throw std::logic_error{"the client wrote a malformed command"};
    bytes.remove_prefix(expected.size());
}

std::size_t take_length(std::string_view& bytes, std::string_view type) {
    skip(bytes, type);
    std::size_t length = 0;
    const char* end = std::from_chars(bytes.data(), bytes.data() + bytes.size(), length).ptr;
    bytes.remove_prefix(static_cast<std::size_t>(end - bytes.data()));
    skip(bytes, "\r\n");
    return length;
}

} // namespace

std::string encode(const reply& whole) {
    if (whole.type != reply_type::array)
        return encode_element(whole);
    std::string bytes = fmt::format("*{}\r\n", whole.elements.size());
    for (const wire::element& each : whole.elements)
        bytes += encode_element(each);
    return bytes;
}

std::vector<words> decode_commands(std::string_view bytes) {
    std::vector<words> commands;
    while (!bytes.empty()) {
        for (std::string& word : commands.emplace_back(take_length(bytes, "*"))) {
            const std::size_t length = take_length(bytes, "$");
            word = bytes.substr(0, length);
            bytes = bytes.substr(length);
            skip(bytes, "\r\n");
        }
    }
    return commands;
}

} // namespace redlock::testing::resp
