#include "wire/commands.hpp"

#include "wire/scripts.hpp"

#include <boost/crc.hpp>
#include <spdlog/fmt/fmt.h>

#include <concepts>

namespace redlock::wire {
namespace {

void write_header(std::string& out, char type, std::size_t size) {
    const fmt::format_int digits{size};
    out += type;
    out.append(digits.data(), digits.size());
    out += "\r\n";
}

void write_argument(std::string& out, std::string_view text) {
    write_header(out, '$', text.size());
    out += text;
    out += "\r\n";
}

void write_argument(std::string& out, std::integral auto number) {
    const fmt::format_int digits{number};
    write_argument(out, std::string_view{digits.data(), digits.size()});
}

void write_arguments(std::string& out, const auto&... arguments) {
    (write_argument(out, arguments), ...);
}

void write_command(std::string& out, const auto&... arguments) {
    write_header(out, '*', sizeof...(arguments));
    write_arguments(out, arguments...);
}

/// Writes a script call up to its last key. The caller adds `arguments_per_lock` for each lock.
void begin_script(std::string& out, std::string_view script, lock_requests locks,
                  std::size_t arguments_per_lock, const auto&... leading_keys) {
    const std::size_t keys = sizeof...(leading_keys) + locks.size();
    write_header(out, '*', 3 + keys + (arguments_per_lock * locks.size()));
    write_arguments(out, "EVAL", script, keys, leading_keys...);
    for (const lock_request& lock : locks)
        write_argument(out, lock.key);
}

} // namespace

std::string marker_key(std::string_view key_prefix) {
    return fmt::format("{}{}marker", key_prefix, reserved_prefix);
}

std::string fences_key(std::string_view key_prefix) {
    return fmt::format("{}{}fences", key_prefix, reserved_prefix);
}

std::uint32_t fence_slot(std::string_view key) noexcept {
    constexpr std::uint32_t slots = 1024;
    boost::crc_32_type checksum;
    checksum.process_bytes(key.data(), key.size());
    return checksum.checksum() % slots;
}

void write_auth(std::string& out, std::string_view user, std::string_view password) {
    if (user.empty())
        write_command(out, "AUTH", password);
    else
        write_command(out, "AUTH", user, password);
}

void write_server_info(std::string& out) {
    write_command(out, "INFO", "server");
}

void write_select(std::string& out, unsigned database) {
    write_command(out, "SELECT", database);
}

void write_probe(std::string& out, std::string_view marker, std::string_view fresh_epoch) {
    write_command(out, "EVAL", scripts::probe, 1, marker, fresh_epoch);
}

void write_epoch_read(std::string& out, std::string_view marker) {
    write_command(out, "HGET", marker, "epoch");
}

void write_set(std::string& out, const lock_request& lock) {
    write_command(out, "SET", lock.key, lock.value, "NX", "PX", lock.ttl.count());
}

void write_release(std::string& out, lock_requests locks) {
    begin_script(out, scripts::release, locks, 1);
    for (const lock_request& lock : locks)
        write_argument(out, lock.value);
}

void write_renew(std::string& out, lock_requests locks) {
    begin_script(out, scripts::renew, locks, 2);
    for (const lock_request& lock : locks)
        write_arguments(out, lock.value, lock.ttl.count());
}

void write_fence(std::string& out, std::string_view fences, lock_requests locks) {
    begin_script(out, scripts::fence, locks, 4, fences);
    for (const lock_request& lock : locks)
        write_arguments(out, lock.value, lock.ttl.count(), fence_slot(lock.key), lock.fence);
}

void write_inspect(std::string& out, lock_requests locks) {
    begin_script(out, scripts::inspect, locks, 0);
}

void write_swap(std::string& out, lock_requests locks) {
    begin_script(out, scripts::swap, locks, 3);
    for (const lock_request& lock : locks)
        write_arguments(out, lock.replaces, lock.value, lock.ttl.count());
}

void write_revoke(std::string& out, const lock_request& lock) {
    write_command(out, "EVAL", scripts::revoke, 1, lock.key, lock.value, lock.replaces);
}

void write_scan(std::string& out, std::string_view pattern, std::string_view cursor) {
    write_command(out, "EVAL", scripts::scan, 0, cursor, pattern);
}

} // namespace redlock::wire
