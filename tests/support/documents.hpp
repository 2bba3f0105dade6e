#pragma once

// Lets tests run what the documents show.

#include "support/redis_server.hpp"

#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace redlock::support {

/// From `start` to the end of its block of code.
inline std::string listing_in(const std::string& page, std::string_view start) {
    std::ostringstream whole;
    whole << std::ifstream{page}.rdbuf();
    const std::string text = whole.str();
    const std::size_t first = text.find(start);
    return text.substr(first, text.find("```", first) - first);
}

/// Makes the user of the page's ACL, and returns that command.
inline words allow_as_documented(const redis_server& server, const std::string& page) {
    std::istringstream rule{listing_in(page, "ACL SETUSER")};
    words acl{std::istream_iterator<std::string>{rule}, {}};
    if (server.is_version_6_0())
        std::erase_if(acl, [](const std::string& word) {
            return word.starts_with('&') || word == "+ssubscribe" || word == "+spublish";
        });
    if (const std::string reply = server.command(acl); reply != "OK")
        throw std::runtime_error{reply};
    return acl;
}

} // namespace redlock::support
