#pragma once

// What replies mean. A reply of the wrong shape is a protocol_error.

#include "wire/reply_reader.hpp"

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::wire {

/// Throws `protocol_error` unless the condition holds.
void expect(bool condition);

/// A number of milliseconds from a server, cut to what sums of times can hold.
std::chrono::milliseconds within_a_century(std::int64_t count) noexcept;

/// Whether `SET NX` set the key.
bool read_set(const reply& from);

void read_ok(const reply& from);
std::string_view read_text(const element& from);
std::int64_t read_integer(const element& from);
std::span<const element> read_array(const reply& from, std::size_t size);

/// From `INFO server`. What it does not say is empty.
struct server_info {
    std::string_view mode; ///< "standalone", "cluster" or "sentinel".
    std::string_view redis_version;
    std::string_view valkey_version;
    std::string_view run_id;

    /// Whether the server belongs to a hosted service that promises only eventual consistency.
    bool is_eventually_consistent;
};

server_info read_server_info(const reply& from);

/// The value after `name` in an array of names and values, or nothing.
std::string_view read_field(const reply& from, std::string_view name);

/// The lines of INFO that change when a server forgets keys and keeps its marker.
std::string signs_of_forgetting(std::string_view info);

/// The result of scripts/scan.lua and sift.lua.
struct scan_step {
    std::string cursor{}; ///< "0" after the last step.
    std::vector<std::string> keys{};
};

scan_step read_scan(const reply& from);

/// Whether an error reply will recur until someone changes the server or the client's address.
bool is_configuration_error(std::string_view error) noexcept;

/// Whether the server is not the master of a key, or not for now.
bool is_redirection(std::string_view error) noexcept;

/// Whether an error reply says that the key's slot is migrating. That is a kind of redirection.
bool is_migration(std::string_view error) noexcept;

/// Whether the server takes no write from anyone for now, as when it cannot save or lacks replicas.
bool is_write_refusal(std::string_view error) noexcept;

/// The error without the script's name and line, which Redis 6 puts before an error in a script.
std::string_view cause_of(std::string_view error) noexcept;

/// Whether the server would not even start the command, for this user or for anyone.
bool is_denial(std::string_view error) noexcept;

} // namespace redlock::wire
