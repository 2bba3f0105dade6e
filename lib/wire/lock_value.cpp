#include "wire/lock_value.hpp"

#include "wire/numbers.hpp"

#include <cctz/time_zone.h>
#include <spdlog/fmt/chrono.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::wire {
namespace {

using std::chrono::system_clock;

constexpr std::size_t longest_id = 27;

void append_id(std::string& out, const unique_id& id) {
    constexpr int base = 36;
    std::array<char, longest_id + 1> digits{};
    char* end = digits.data();
    for (const std::uint64_t half : id) {
        end = std::to_chars(end, digits.data() + longest_id, half, base).ptr;
        *end++ = '-';
    }
    out.append(digits.data(), end - 1);
}

/// How the value of each kind of key starts.
constexpr std::array<std::pair<key_kind, std::string_view>, 5> tags{
    {{key_kind::lease, "redlock/1 "},
     {key_kind::shared, "redlock/1:shared "},
     {key_kind::exported, "redlock/1:exported "},
     {key_kind::record, "redlock/1:record "},
     {key_kind::tombstone, "redlock/1:tombstone "}}};

system_clock::time_point read_time(const std::string& text) {
    using stored_time = std::chrono::sys_time<std::chrono::milliseconds>;
    // The system clock's nanoseconds cannot hold every year that a value may name.
    constexpr stored_time last =
        std::chrono::floor<stored_time::duration>(system_clock::time_point::max());
    stored_time time;
    const bool parsed = cctz::parse("%Y-%m-%dT%H:%M:%E*SZ", text, cctz::utc_time_zone(), &time);
    return parsed && time >= stored_time{} && time <= last ? time : stored_time{};
}

/// The tag, host, IP address, process id, time and id.
constexpr std::size_t fields_before_task = 6;

} // namespace

std::string to_text(const unique_id& id) {
    std::string text;
    append_id(text, id);
    return text;
}

value_writer::value_writer(std::string_view host, std::int64_t process_id)
    : host_{host}, process_id_{process_id} {
    std::ranges::replace(host_, ' ', '_');
}

void value_writer::set_ip(std::string_view ip) {
    ip_ = ip;
    start_.clear();
}

std::string value_writer::write(system_clock::time_point at, const unique_id& id,
                                std::string_view task, std::string_view id_suffix) {
    const auto second = std::chrono::floor<std::chrono::seconds>(at);
    if (start_.empty() || second != start_second_) {
        start_second_ = second;
        start_ = fmt::format("{} {} {} {} {:%Y-%m-%dT%H:%M:%S}.", format_tag, host_, ip_,
                             process_id_, fmt::gmtime(system_clock::to_time_t(second)));
    }
    // The leading 1 keeps the zeros, and is dropped.
    const fmt::format_int milliseconds{1000 + ((at - second) / std::chrono::milliseconds{1})};
    std::string value;
    value.reserve(start_.size() + sizeof "000Z " + longest_id + task.size());
    value.append(start_).append(milliseconds.data() + 1, 3).append("Z ");
    append_id(value, id);
    value.append(id_suffix).append(" ").append(task);
    return value;
}

key_kind kind_of(std::string_view value) noexcept {
    for (const auto& [kind, tag] : tags) {
        if (value.starts_with(tag))
            return kind;
    }
    return key_kind::foreign;
}

std::string_view id_of(std::string_view value) noexcept {
    const auto fields = take_fields<fields_before_task>(value);
    return fields ? fields->back() : "";
}

std::string retag(std::string_view lease_value, key_kind kind) {
    const auto* tag = std::ranges::find(tags, kind, &decltype(tags)::value_type::first);
    return std::string{tag->second}.append(lease_value.substr(lease_value.find(' ') + 1));
}

holder read_value(std::string_view value) {
    constexpr std::string_view semaphore_tag = "redlock/1:slots ";
    holder result{.value = std::string{value}};
    std::size_t slots = 0;
    if (value.starts_with(semaphore_tag)) { // Then come their number, and one holder's value.
        value.remove_prefix(semaphore_tag.size());
        slots = static_cast<std::size_t>(leading_number<std::int32_t>(value));
        value.remove_prefix(value.find(' ') + 1);
    }
    const key_kind kind = kind_of(value);
    const auto found = take_fields<fields_before_task>(value);
    if (kind == key_kind::foreign || !found)
        return result;

    const auto& [tag, host, ip, process_id, at, id] = *found;
    result.kind = slots != 0 ? key_kind::semaphore : kind;
    result.slots = slots;
    result.host = host;
    result.ip = ip;
    result.process_id = leading_number<std::int32_t>(process_id);
    result.acquired_at = read_time(std::string{at});
    result.task = value;
    return result;
}

} // namespace redlock::wire
