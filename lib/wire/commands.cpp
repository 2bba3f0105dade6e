#include "wire/commands.hpp"

#include "wire/lock_value.hpp"
#include "wire/scripts.hpp"

#include <redlock/options.hpp>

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

} // namespace

own_keys::own_keys(std::string_view key_prefix)
    : marker{fmt::format("{}{}marker", key_prefix, reserved_prefix)},
      fences{fmt::format("{}{}fences", key_prefix, reserved_prefix)},
      waiting{fmt::format("{}{}waiting", key_prefix, reserved_prefix)} {}

std::uint32_t fence_counter(std::string_view key) noexcept {
    constexpr std::uint32_t counters = 1024;
    key =
        key.substr(0, key.find(slot_infix)); // So that fences rise across the slots of a semaphore.
    boost::crc_32_type checksum;
    checksum.process_bytes(key.data(), key.size());
    return checksum.checksum() % counters;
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
    write_command(out, "EVAL", scripts::probe.text, 1, marker, fresh_epoch);
}

void write_epoch_read(std::string& out, std::string_view marker) {
    write_command(out, "HGET", marker, "epoch");
}

void write_subscribe(std::string& out, std::string_view channel) {
    write_command(out, "SUBSCRIBE", channel);
}

/// Writes a script call up to its last key.
void lock_writer::begin(const script& called, lock_requests locks, std::size_t arguments,
                        std::initializer_list<std::string_view> leading_keys) {
    const std::size_t keys = leading_keys.size() + locks.size();
    write_header(*out_, '*', 3 + keys + arguments);
    if (cached_[called.number])
        write_arguments(*out_, "EVALSHA", called.digest, keys);
    else
        write_arguments(*out_, "EVAL", called.text, keys);
    used_.set(called.number);
    for (const std::string_view key : leading_keys)
        write_argument(*out_, key);
    for (const lock_request& lock : locks)
        write_argument(*out_, lock.key);
}

template <class Kind>
void lock_writer::with_fences(const script& called, lock_requests locks) {
    begin(called, locks, 4 * locks.size(), {keys_->waiting, keys_->fences});
    for (const auto& [key, value, what] : locks) {
        const auto& asked = std::get<Kind>(*what);
        write_arguments(*out_, value, asked.ttl.count(), fence_counter(key), asked.fence);
    }
}

void lock_writer::write(lock_requests locks) {
    std::visit([&](const auto& first) { write(first, locks); }, *locks.front().what);
}

void lock_writer::write(const ask::wait&, lock_requests locks) {
    begin(scripts::wait, locks, 1 + (4 * locks.size()), {keys_->waiting});
    write_argument(*out_, queue_patience.count());
    for (const lock_request& lock : locks) {
        const auto& [ttl, place, terms] = std::get<ask::wait>(*lock.what);
        write_arguments(*out_, lock.value, ttl.count(),
                        place.is_proposal ? -place.number : place.number, terms);
    }
}

void lock_writer::write(const ask::release&, lock_requests locks) {
    begin(scripts::release, locks, locks.size(), {keys_->waiting});
    for (const lock_request& lock : locks)
        write_argument(*out_, lock.value);
}

void lock_writer::write(const ask::acquire& asked, lock_requests one) {
    write_command(*out_, "SET", one.front().key, one.front().value, "NX", "PX", asked.ttl.count());
}

void lock_writer::write(const ask::take&, lock_requests locks) {
    with_fences<ask::take>(scripts::take, locks);
}

void lock_writer::write(const ask::swap&, lock_requests locks) {
    begin(scripts::swap, locks, 3 * locks.size());
    for (const lock_request& lock : locks) {
        const auto& [ttl, old_value] = std::get<ask::swap>(*lock.what);
        write_arguments(*out_, old_value, lock.value, ttl.count());
    }
}

void lock_writer::write(const ask::fill& asked, lock_requests one) {
    write(ask::acquire{asked.ttl}, one);
}

void lock_writer::write(const ask::confirm&, lock_requests locks) {
    with_fences<ask::confirm>(scripts::confirm, locks);
}

void lock_writer::write(const ask::renew&, lock_requests locks) {
    begin(scripts::renew, locks, 2 * locks.size());
    for (const lock_request& lock : locks)
        write_arguments(*out_, lock.value, std::get<ask::renew>(*lock.what).ttl.count());
}

void lock_writer::write(const ask::revoke& asked, lock_requests one) {
    begin(scripts::revoke, one, 2);
    write_arguments(*out_, one.front().value, asked.force ? "" : format_tag);
}

void lock_writer::write(const ask::inspect&, lock_requests locks) {
    begin(scripts::inspect, locks, 0);
}

void lock_writer::write(const ask::scan& asked, lock_requests) {
    begin(scripts::scan, {}, 2);
    write_arguments(*out_, asked.cursor, asked.pattern);
}

} // namespace redlock::wire
