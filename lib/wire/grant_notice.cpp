#include "wire/grant_notice.hpp"

#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <charconv>

namespace redlock::wire {
namespace {

/// Also takes the separator after it.
template <class Number>
Number take_number(std::string_view& text) {
    Number number = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || stop == text.data() + text.size())
        throw protocol_error{protocol_error::kind::malformed};
    text.remove_prefix(static_cast<std::size_t>(stop - text.data()) + 1);
    return number;
}

} // namespace

std::string write_terms(std::chrono::milliseconds granted_ttl, const wait_request& asked,
                        std::string_view channel) {
    return fmt::format("{} {}:{}:{} {}", granted_ttl.count(), asked.call, asked.attempt,
                       asked.started.count(), channel);
}

std::optional<grant_notice> read_push(const reply& from) {
    const auto parts = read_array(from, 3);
    if (read_text(parts[0]) == "subscribe")
        return std::nullopt;
    std::string_view text = read_text(parts[2]);
    return grant_notice{{take_number<std::uint64_t>(text), take_number<std::uint64_t>(text),
                         std::chrono::nanoseconds{take_number<std::int64_t>(text)}},
                        std::chrono::milliseconds{take_number<std::int32_t>(text)},
                        std::string{text}};
}

} // namespace redlock::wire
