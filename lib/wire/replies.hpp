#pragma once

// What replies mean. A reply of the wrong shape is a protocol_error.

#include "wire/reply_reader.hpp"

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::wire {

/// The result of scripts/probe.lua.
struct probe {
    bool replica = false;
    std::string run_id{}; ///< Empty where INFO is denied.
    std::string epoch{};
    std::chrono::milliseconds age{};
    std::string cause{};
    bool forgets_silently = false;
};

probe read_probe(const reply& from);

/// Whether `SET NX` set the key.
bool read_set(const reply& from);

/// The marker's epoch, or nothing if there is no marker.
std::string_view read_epoch(const reply& from);

void read_ok(const reply& from);
std::string_view read_text(const element& from);
std::int64_t read_integer(const element& from);
std::span<const element> read_array(const reply& from, std::size_t size);

/// From `INFO server`. What it does not say is empty.
struct server_info {
    std::string_view mode; ///< "standalone", "cluster" or "sentinel".
    std::string_view redis_version;
    std::string_view valkey_version;
};

server_info read_server_info(const reply& from);

/// The result of scripts/scan.lua.
struct scan_step {
    std::string cursor{}; ///< "0" after the last step.
    std::vector<std::string> keys{};
};

scan_step read_scan(const reply& from);

/// Whether an error reply will recur until someone changes the server or the client's address.
bool is_configuration_error(std::string_view error) noexcept;

/// Whether the server would not even start the command, for this user or for anyone.
bool is_denial(std::string_view error) noexcept;

} // namespace redlock::wire
