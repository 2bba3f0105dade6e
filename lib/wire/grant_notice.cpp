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
    return fmt::format("{} {}:{}:{}:{}={}@ {}", granted_ttl.count(), asked.call, asked.attempt,
                       asked.started.count(), asked.counter, asked.fence, channel);
}

bool is_subscription(const reply& from) {
    const std::string_view kind = read_text(read_array(from, 3)[0]);
    return kind == "subscribe" || kind == "ssubscribe";
}

std::string_view read_message(const reply& from) {
    return read_text(read_array(from, 3)[2]);
}

grant_notice read_notice(std::string_view text) {
    using std::chrono::milliseconds;
    const wait_request asked{take_number<std::uint64_t>(text), take_number<std::uint64_t>(text),
                             std::chrono::nanoseconds{take_number<std::int64_t>(text)},
                             take_number<std::uint32_t>(text), take_number<std::uint64_t>(text)};
    std::optional<milliseconds> countdown;
    std::uint64_t counter = 0;
    if (text.starts_with(' ')) {
        text.remove_prefix(1);
    } else {
        countdown = within_a_century(take_number<std::int64_t>(text));
        counter = take_number<std::uint64_t>(text);
    }
    const milliseconds lifetime{take_number<std::int32_t>(text)};
    return {asked, lifetime, std::string{text}, countdown, counter};
}

} // namespace redlock::wire
