#include "wire/recall.hpp"

#include "wire/lock_value.hpp"
#include "wire/numbers.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::wire {
namespace {

constexpr std::string_view in_use_infix = ":__redlock__:in-use:";

/// All of the text if it has no such separator.
std::string_view after_last(char separator, std::string_view text) noexcept {
    text.remove_prefix(text.rfind(separator) + 1);
    return text;
}

} // namespace

std::string write_recall_address(std::uint64_t call, std::string_view channel_id) {
    return fmt::format("@{}:{}", call, channel_id);
}

bool may_linger(std::string_view value) noexcept {
    return kind_of(value) == key_kind::lease && id_of(value).find('@') != std::string_view::npos;
}

std::string_view channel_id_of(std::string_view value) noexcept {
    return after_last(':', id_of(value));
}

std::string in_use_key(std::string_view key, std::string_view value) {
    return fmt::format("{}{}{}", key, in_use_infix, id_of(value));
}

std::optional<recall> read_recall(std::string_view message) {
    const std::size_t end = message.rfind(in_use_infix);
    if (end == std::string_view::npos)
        return std::nullopt;
    return recall{leading_number<std::uint64_t>(after_last('@', message)),
                  std::string{message.substr(0, end)}, std::string{message}};
}

} // namespace redlock::wire
