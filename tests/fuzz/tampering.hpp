#pragma once

#include <boost/algorithm/string/split.hpp>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <utility>

namespace redlock::sim {

/// A fuzzer's input as a list of instructions, split at 0xFF. Each says what happens to a server's
/// next reply: it passes, or is replaced, or gets bytes before it or inside it. So the fuzzer
/// starts from a working conversation, and reaches the replies to every kind of request.
inline std::function<std::string(const std::string&)> tampering(const std::string& input) {
    std::deque<std::string> instructions;
    boost::split(instructions, input, [](char byte) { return byte == '\xff'; });
    return [instructions = std::move(instructions)](std::string reply) mutable {
        if (instructions.empty())
            return reply;
        const std::string next = std::move(instructions.front());
        instructions.pop_front();
        if (next.empty())
            return reply;
        const auto choice = static_cast<unsigned char>(next.front());
        const std::size_t place = std::min<std::size_t>(choice / 2U, reply.size());
        return reply.replace(place, choice % 2 == 0 ? 0 : std::string::npos, next.substr(1));
    };
}

} // namespace redlock::sim
