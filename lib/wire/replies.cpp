#include "wire/replies.hpp"

#include <algorithm>
#include <array>

namespace redlock::wire {
namespace {

void expect(bool condition) {
    if (!condition)
        throw protocol_error{protocol_error::kind::unexpected};
}

/// The first word after the label.
std::string_view field(std::string_view info, std::string_view label) {
    const std::size_t start = info.find(label);
    if (start == std::string_view::npos)
        return {};
    info.remove_prefix(start + label.size());
    return info.substr(0, info.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-"));
}

} // namespace

probe read_probe(const reply& from) {
    constexpr std::chrono::milliseconds century = std::chrono::years{100};
    const auto fields = read_array(from, 6);
    probe result{.replica = read_text(fields[0]) == "replica",
                 .run_id = std::string{read_text(fields[1])},
                 .epoch = std::string{read_text(fields[2])},
                 .age = std::min(std::chrono::milliseconds{read_integer(fields[3])}, century),
                 .cause = std::string{read_text(fields[4])},
                 .forgets_silently = read_integer(fields[5]) != 0};
    expect(result.age.count() >= 0 && (result.replica || !result.epoch.empty()));
    return result;
}

bool read_set(const reply& from) {
    if (from.type == reply_type::nil)
        return false;
    read_ok(from);
    return true;
}

std::string_view read_epoch(const reply& from) {
    return from.type == reply_type::nil ? std::string_view{} : read_text(from);
}

void read_ok(const reply& from) {
    expect(from.type == reply_type::status && from.text == "OK");
}

std::string_view read_text(const element& from) {
    expect(from.type == reply_type::string);
    return from.text;
}

std::int64_t read_integer(const element& from) {
    expect(from.type == reply_type::integer);
    return from.integer;
}

std::span<const element> read_array(const reply& from, std::size_t size) {
    expect(from.type == reply_type::array && from.elements.size() == size);
    return from.elements;
}

server_info read_server_info(const reply& from) {
    const std::string_view info = read_text(from);
    const std::string_view mode = field(info, "\nserver_mode:");
    return {.mode = mode.empty() ? field(info, "\nredis_mode:") : mode,
            .redis_version = field(info, "\nredis_version:"),
            .valkey_version = field(info, "\nvalkey_version:")};
}

scan_step read_scan(const reply& from) {
    expect(from.type == reply_type::array && !from.elements.empty());
    scan_step step{std::string{read_text(from.elements.front())}, {}};
    for (const element& key : std::span{from.elements}.subspan(1))
        step.keys.emplace_back(read_text(key));
    return step;
}

bool is_configuration_error(std::string_view error) noexcept {
    constexpr std::array prefixes{"NOAUTH",
                                  "WRONGPASS",
                                  "DENIED",
                                  "READONLY",
                                  "MASTERDOWN",
                                  "MOVED",
                                  "CLUSTERDOWN",
                                  "CROSSSLOT",
                                  "WRONGTYPE",
                                  "ERR AUTH",
                                  "ERR invalid password",
                                  "ERR DB index",
                                  "ERR SELECT",
                                  "ERR ACL failure",
                                  "ERR The user executing the script"};
    return is_denial(error) || std::ranges::any_of(prefixes, [&](const char* start) {
               return error.starts_with(start);
           });
}

bool is_denial(std::string_view error) noexcept {
    return error.starts_with("NOPERM") || error.starts_with("ERR unknown command");
}

} // namespace redlock::wire
