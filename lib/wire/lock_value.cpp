#include "wire/lock_value.hpp"

#include <spdlog/fmt/chrono.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <charconv>
#include <ctime>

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

std::string tag_of(key_kind kind) {
    return kind == key_kind::lease ? fmt::format("{} ", format_tag)
                                   : fmt::format("{}:{} ", format_tag, to_string(kind));
}

key_kind kind_of(std::string_view value) {
    using enum key_kind;
    for (const key_kind kind : {lease, shared, exported, record, tombstone}) {
        if (value.starts_with(tag_of(kind)))
            return kind;
    }
    return foreign;
}

std::int64_t read_number(std::string_view digits) {
    std::int32_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
}

system_clock::time_point read_time(const std::string& text) {
    constexpr int last_year = 2200 - 1900; // The clock's nanoseconds overflow soon after.
    std::tm fields{};
    const char* fraction = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &fields);
    if (fraction == nullptr || fields.tm_year < 0 || fields.tm_year > last_year)
        return {};
    return system_clock::from_time_t(::timegm(&fields)) +
           std::chrono::milliseconds{read_number(fraction)};
}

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
                                std::string_view task) {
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
    value.append(" ").append(task);
    return value;
}

std::string retag(std::string_view lease_value, key_kind kind) {
    return tag_of(kind).append(lease_value.substr(lease_value.find(' ') + 1));
}

holder read_value(std::string_view value) {
    holder result{.value = std::string{value}};
    const key_kind kind = kind_of(value);
    if (kind == key_kind::foreign)
        return result;

    std::array<std::string_view, 6> fields;
    for (std::string_view& field : fields) {
        const std::size_t end = value.find(' ');
        if (end == std::string_view::npos)
            return result;
        field = value.substr(0, end);
        value.remove_prefix(end + 1);
    }
    const auto& [tag, host, ip, process_id, at, id] = fields;
    result.kind = kind;
    result.host = host;
    result.ip = ip;
    result.process_id = read_number(process_id);
    result.acquired_at = read_time(std::string{at});
    result.task = value;
    return result;
}

} // namespace redlock::wire
