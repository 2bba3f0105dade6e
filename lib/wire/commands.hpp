#pragma once

// Requests as bytes. Every argument has a length prefix, so no name or label is ever syntax.
//
// Scripts travel whole, with EVAL. That costs a server one hash per batch, and in return no
// restart, SCRIPT FLUSH or cache eviction can make a release fail.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace redlock::wire {

/// The library's own keys start with this, after the key prefix.
inline constexpr std::string_view reserved_prefix = "__redlock__:";

/// A script blocks its server, so one call takes at most this many locks.
inline constexpr std::size_t max_locks_per_script = 256;

/// Lua's numbers are exact only below this.
inline constexpr std::uint64_t fence_limit = std::uint64_t{1} << 53U;

struct lock_request {
    std::string_view key{};
    std::string_view value{};
    std::chrono::milliseconds ttl{};
    std::uint64_t fence = 0;
    std::string_view replaces{};
};

using lock_requests = std::span<const lock_request>;

std::string marker_key(std::string_view key_prefix);
std::string fences_key(std::string_view key_prefix);

/// Which of a fixed number of counters serves a key. Part of the stored format.
std::uint32_t fence_slot(std::string_view key) noexcept;

void write_auth(std::string& out, std::string_view user, std::string_view password);
void write_server_info(std::string& out);
void write_select(std::string& out, unsigned database);
void write_probe(std::string& out, std::string_view marker, std::string_view fresh_epoch);
void write_epoch_read(std::string& out, std::string_view marker);

void write_set(std::string& out, const lock_request& lock);
void write_release(std::string& out, lock_requests locks);
void write_renew(std::string& out, lock_requests locks);
void write_fence(std::string& out, std::string_view fences, lock_requests locks);
void write_inspect(std::string& out, lock_requests locks);
void write_swap(std::string& out, lock_requests locks);
void write_revoke(std::string& out, const lock_request& lock);
void write_scan(std::string& out, std::string_view pattern, std::string_view cursor);

} // namespace redlock::wire
