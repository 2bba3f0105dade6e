#include "wire/replies.hpp"

#include <algorithm>
#include <initializer_list>

namespace redlock::wire {
namespace {

/// The first word after the label.
std::string_view field(std::string_view info, std::string_view label) {
    const std::size_t start = info.find(label);
    if (start == std::string_view::npos)
        return {};
    info.remove_prefix(start + label.size());
    return info.substr(0, info.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-"));
}

bool is_any(std::string_view error, std::initializer_list<std::string_view> kinds) noexcept {
    error = cause_of(error);
    return std::ranges::any_of(kinds, [&](std::string_view kind) {
        return error.starts_with(kind) ||
               (error.starts_with("ERR ") && error.substr(4).starts_with(kind));
    });
}

} // namespace

void expect(bool condition) {
    if (!condition)
        throw protocol_error{protocol_error::kind::unexpected};
}

std::chrono::milliseconds within_a_century(std::int64_t count) noexcept {
    constexpr std::chrono::milliseconds century = std::chrono::years{100};
    return std::clamp(std::chrono::milliseconds{count}, -century, century);
}

bool read_set(const reply& from) {
    if (from.type == reply_type::nil)
        return false;
    read_ok(from);
    return true;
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
            .valkey_version = field(info, "\nvalkey_version:"),
            .run_id = field(info, "\nrun_id:"),
            .is_eventually_consistent = !field(info, "\nupstash_version:").empty()};
}

std::string_view read_field(const reply& from, std::string_view name) {
    for (std::size_t at = 0; at + 1 < from.elements.size(); at += 2) {
        if (from.elements[at].text == name)
            return from.elements[at + 1].text;
    }
    return {};
}

std::string signs_of_forgetting(std::string_view info) {
    std::string signs;
    for (const std::string_view label : {"\nrun_id:", "\nrole:", "\nmaster_replid:",
                                         "\nevicted_keys:", "\ncmdstat_config|resetstat:"}) {
        const std::string_view rest = info.substr(std::min(info.find(label), info.size()));
        signs += rest.substr(0, rest.find('\r'));
    }
    return signs;
}

scan_step read_scan(const reply& from) {
    expect(from.type == reply_type::array && !from.elements.empty());
    scan_step step{std::string{read_text(from.elements.front())}, {}};
    for (const element& key : std::span{from.elements}.subspan(1))
        step.keys.emplace_back(read_text(key));
    return step;
}

bool is_configuration_error(std::string_view error) noexcept {
    return is_denial(error) || is_redirection(error) ||
           is_any(error, {"NOAUTH", "WRONGPASS", "DENIED", "CROSSSLOT", "WRONGTYPE", "ERR AUTH",
                          "ERR invalid password", "ERR DB index", "ERR SELECT", "ACL failure",
                          "The user executing the script", "Unknown Redis command called"});
}

bool is_redirection(std::string_view error) noexcept {
    return is_migration(error) || is_any(error, {"READONLY", "MASTERDOWN", "MOVED", "CLUSTERDOWN"});
}

bool is_migration(std::string_view error) noexcept {
    return is_any(error, {"ASK ", "TRYAGAIN"});
}

bool is_write_refusal(std::string_view error) noexcept {
    return is_any(error, {"OOM ", "NOREPLICAS", "MISCONF"});
}

std::string_view cause_of(std::string_view error) noexcept {
    constexpr std::string_view line = "@user_script: ";
    if (const std::size_t at = error.rfind(line); at != std::string_view::npos) {
        error.remove_prefix(
            std::min(error.find_first_not_of("0123456789: -", at + line.size()), error.size()));
    }
    return error.substr(0, error.find_last_not_of("\r\n ") + 1);
}

bool is_denial(std::string_view error) noexcept {
    return error.starts_with("NOPERM") || error.starts_with("ERR unknown command");
}

} // namespace redlock::wire
