#pragma once

#include "wire/reply_reader.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::testing {

using words = std::vector<std::string>;

/// The server's side of the protocol.
namespace resp {

using wire::reply;
using wire::reply_type;

inline reply nil() {
    return {};
}

inline reply integer(std::int64_t value) {
    return {{reply_type::integer, value}};
}

inline reply text(std::string value, reply_type type = reply_type::string) {
    return {{type, 0, std::move(value)}};
}

inline reply ok() {
    return text("OK", reply_type::status);
}

inline reply error(std::string value) {
    return text(std::move(value), reply_type::error);
}

inline reply array(std::vector<wire::element> elements) {
    return {{reply_type::array}, std::move(elements)};
}

/// What a subscriber gets.
inline reply message(std::string channel, std::string content) {
    return array({text("message"), text(std::move(channel)), text(std::move(content))});
}

std::string encode(const reply& whole);

/// Throws unless `bytes` is a run of whole commands.
std::vector<words> decode_commands(std::string_view bytes);

} // namespace resp
} // namespace redlock::testing
