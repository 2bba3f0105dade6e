#include "wire/commands.hpp"

#include "wire/encoding.hpp"
#include "wire/journal.hpp"
#include "wire/lock_value.hpp"
#include "wire/recall.hpp"
#include "wire/scripts.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::wire {

void write_auth(std::string& out, std::string_view user, std::string_view password) {
    if (user.empty())
        write_command(out, "AUTH", password);
    else
        write_command(out, "AUTH", user, password);
}

void write_hello(std::string& out) {
    write_command(out, "HELLO", 2);
}

void write_info(std::string& out, std::string_view section) {
    write_command(out, "INFO", section);
}

void write_select(std::string& out, unsigned database) {
    write_command(out, "SELECT", database);
}

void write_marker_read(std::string& out, std::string_view marker) {
    write_command(out, "PTTL", marker);
}

void write_empty_write(std::string& out, std::string_view marker) {
    write_command(out, "HDEL", marker, "");
}

void write_marker_removal(std::string& out, std::string_view marker) {
    write_command(out, "DEL", marker);
}

void write_subscribe(std::string& out, const own_keys& keys, std::string_view channel) {
    write_command(out, keys.in_cluster() ? "SSUBSCRIBE" : "SUBSCRIBE", channel);
}

void write_replication_check(std::string& out, const own_keys& keys) {
    if (keys.in_cluster())
        write_command(out, "EXISTS", keys.unreplicated, keys.absent);
    else
        write_command(out, "EXISTS", keys.unreplicated);
}

void write_wait(std::string& out, std::size_t replicas, std::chrono::milliseconds limit) {
    write_command(out, "WAIT", replicas, limit.count());
}

void lock_writer::write_key(std::string_view key, std::string_view suffix) {
    if (keys_->tag.empty() && suffix.empty())
        return write_argument(*out_, key);
    write_header(*out_, '$', keys_->tag.size() + key.size() + suffix.size());
    out_->append(keys_->tag).append(key).append(suffix).append("\r\n");
}

void lock_writer::begin(const script& called, std::size_t keys, std::size_t arguments) {
    used_.set(called.number);
    if (!known_.scripts[called.number])
        return begin_whole(called, keys, arguments);
    write_header(*out_, '*', 3 + keys + arguments);
    write_arguments(*out_, "EVALSHA", called.digest, keys);
}

void lock_writer::begin_whole(const script& called, std::size_t keys, std::size_t arguments) {
    write_header(*out_, '*', 3 + keys + arguments);
    write_arguments(*out_, "EVAL", called.text, keys);
}

/// Writes a script call up to its last key. A script that hands locks on also touches the marker,
/// the fences and each lock's queue.
void lock_writer::begin(const script& called, lock_requests locks, std::size_t arguments,
                        std::initializer_list<std::string_view> leading_keys, bool with_queues) {
    begin(called, leading_keys.size() + (with_queues ? 2 + (3 * locks.size()) : locks.size()),
          arguments);
    for (const std::string_view key : leading_keys)
        write_argument(*out_, key);
    for (const lock_request& lock : locks)
        write_key(lock.key);
    if (!with_queues)
        return;
    write_arguments(*out_, keys_->marker, keys_->fences);
    for (const lock_request& lock : locks) {
        write_key(lock.key, queue_suffix);
        write_key(lock.key, ":__redlock__:terms");
    }
}

/// Never sent by digest: after a NOSCRIPT, the commands that follow would still run.
void lock_writer::occupy(std::string_view name, std::size_t slots, lock_requests locks) {
    begin_whole(scripts::occupy, 1, 1 + (3 * locks.size()));
    write_key(name);
    write_argument(*out_, slots);
    for (const lock_request& lock : locks) {
        const auto write_change = [&]<class Kind>(const Kind& asked) {
            if constexpr (std::is_same_v<Kind, ask::swap>)
                write_arguments(*out_, asked.old_value, lock.value, asked.ttl.count());
            else if constexpr (requires { asked.ttl; })
                write_arguments(*out_, "", lock.value, asked.ttl.count());
            else
                write_arguments(*out_, lock.value, "", 0);
        };
        std::visit(write_change, *lock.what);
    }
}

void lock_writer::set(const lock_request& lock, std::chrono::milliseconds ttl) {
    write_header(*out_, '*', 6);
    write_argument(*out_, "SET");
    write_key(lock.key);
    write_arguments(*out_, lock.value, "NX", "PX", ttl.count());
}

/// Never sent by digest: after a NOSCRIPT, the keys would be set and their fences not recorded.
void lock_writer::raise_counters(lock_requests locks) {
    begin_whole(scripts::raise, 2, 2 * locks.size());
    write_arguments(*out_, keys_->waiting, keys_->fences);
    for (const lock_request& lock : locks)
        write_arguments(*out_, fence_counter(lock.key), std::get<ask::take>(*lock.what).fence);
}

template <class Kind>
void lock_writer::with_fences(const script& called, lock_requests locks, bool with_queues) {
    begin(called, locks, 4 * locks.size(), {keys_->waiting, keys_->fences}, with_queues);
    for (const auto& [key, value, what] : locks) {
        const auto& asked = std::get<Kind>(*what);
        write_arguments(*out_, value, asked.ttl.count(), fence_counter(key), asked.fence);
    }
}

void lock_writer::write(lock_requests locks) {
    std::visit([&](const auto& first) { this->write(first, locks); }, *locks.front().what);
}

void lock_writer::write(const ask::append& asked, lock_requests one) {
    begin(scripts::append, 3, 2 + asked.facts.size());
    write_argument(*out_, keys_->records);
    write_key(one.front().key);
    write_key(one.front().key, journal_suffix);
    write_arguments(*out_, asked.ttl.count(), facts_kept);
    for (const std::string& fact : asked.facts)
        write_argument(*out_, fact);
}

void lock_writer::write(const ask::record&, lock_requests locks) {
    begin(scripts::record, 1 + (2 * locks.size()), 2 * locks.size());
    write_argument(*out_, keys_->records);
    for (const lock_request& lock : locks) {
        write_key(lock.key);
        write_key(lock.key, journal_suffix);
    }
    for (const lock_request& lock : locks)
        write_arguments(*out_, lock.value, std::get<ask::record>(*lock.what).ttl.count());
}

void lock_writer::write(const ask::wait&, lock_requests locks) {
    begin(scripts::wait, locks, 1 + (4 * locks.size()), {keys_->waiting}, true);
    write_argument(*out_, queue_patience.count());
    for (const lock_request& lock : locks) {
        const auto& [ttl, place, terms] = std::get<ask::wait>(*lock.what);
        write_arguments(*out_, lock.value, ttl.count(),
                        place.is_proposal ? -place.number : place.number, terms);
    }
}

void lock_writer::write(const ask::release&, lock_requests locks) {
    const std::size_t many = keys_->in_cluster() ? 2 : 8; // A cluster's batches are small.
    begin(scripts::release, locks, locks.size(), {keys_->waiting},
          known_.waiters || locks.size() < many);
    for (const lock_request& lock : locks)
        write_argument(*out_, lock.value);
}

void lock_writer::write(const ask::acquire& asked, lock_requests one) {
    set(one.front(), asked.ttl);
}

void lock_writer::write(const ask::take&, lock_requests locks) {
    const auto is_reader = [](const lock_request& lock) {
        return kind_of(lock.value) == key_kind::shared;
    };
    with_fences<ask::take>(scripts::take, locks, std::ranges::any_of(locks, is_reader));
}

void lock_writer::write(const ask::swap&, lock_requests locks) {
    begin(scripts::swap, locks, 3 * locks.size());
    for (const lock_request& lock : locks) {
        const auto& [ttl, old_value] = std::get<ask::swap>(*lock.what);
        write_arguments(*out_, old_value, lock.value, ttl.count());
    }
}

void lock_writer::write(const ask::fill& asked, lock_requests one) {
    set(one.front(), asked.ttl);
}

void lock_writer::write(const ask::confirm&, lock_requests locks) {
    with_fences<ask::confirm>(scripts::confirm, locks, false);
}

void lock_writer::write(const ask::renew&, lock_requests locks) {
    begin(scripts::renew, locks, 2 * locks.size());
    for (const lock_request& lock : locks)
        write_arguments(*out_, lock.value, std::get<ask::renew>(*lock.what).ttl.count());
}

void lock_writer::write(const ask::revoke& asked, lock_requests one) {
    begin(scripts::revoke, one, 3);
    write_arguments(*out_, one.front().value, asked.force ? "" : format_tag, asked.longest.count());
}

void lock_writer::write(const ask::inspect&, lock_requests locks) {
    begin(scripts::inspect, locks, 0);
}

void lock_writer::write(const ask::recall&, lock_requests locks) {
    begin(scripts::recall, 2 * locks.size(), 3 * locks.size());
    for (const lock_request& lock : locks) {
        write_key(lock.key);
        write_key(in_use_key(lock.key, lock.value));
    }
    for (const lock_request& lock : locks) {
        write_arguments(*out_, lock.value, keys_->notices + std::string{channel_id_of(lock.value)},
                        in_use_key(lock.key, lock.value));
    }
}

void lock_writer::write(const ask::read_journal& asked, lock_requests one) {
    begin(scripts::read_journal, 2, 2);
    write_key(one.front().key);
    write_key(one.front().key, journal_suffix);
    write_arguments(*out_, asked.since.time_since_epoch().count(), most_facts_read);
}

void lock_writer::write(const ask::range& asked, lock_requests one) {
    begin(scripts::range, one, 2);
    write_arguments(*out_, asked.first, asked.last);
}

void lock_writer::write(const ask::scan& asked, lock_requests) {
    begin(scripts::scan, 0, 2);
    write_argument(*out_, asked.cursor);
    write_key(asked.pattern);
}

void lock_writer::write(const ask::sift& asked, lock_requests) {
    begin(scripts::sift, asked.keys.size(), 1);
    for (const std::string& key : asked.keys)
        write_argument(*out_, key);
    write_argument(*out_, asked.cursor);
}

} // namespace redlock::wire
