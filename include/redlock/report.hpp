#pragma once

#include <boost/system/error_code.hpp>
#include <spdlog/fmt/fmt.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock {

using error_code = boost::system::error_code;

/// What one node said to a request.
enum class answer : std::uint8_t {
    pending,       ///< Nothing yet when the call was decided.
    granted,       ///< Yes: a vote.
    held,          ///< Someone else's key is there.
    absent,        ///< No key is there or, for a renewal, not this lease's.
    conflict,      ///< The key never expires, is of another type, or differs in its slots.
    recovering,    ///< The node forgot its keys too recently to vote.
    interrupted,   ///< The connection broke, or the node was flushed, during the request.
    timed_out,     ///< The node has stopped answering, or is too far behind.
    unreachable,   ///< There is no connection.
    misconfigured, ///< The node cannot vote until someone changes it or its address.
    failed,        ///< The node replied with an error, such as being out of memory.
    unconfirmed,   ///< Too few witnesses say that the node is the master.
};

/// What a lock's key stands for.
enum class key_kind : std::uint8_t {
    foreign,   ///< Another library's lock.
    lease,     ///< An exclusive lease of this library's.
    shared,    ///< One of any number of shared leases.
    exported,  ///< A lease that waits for `client::async_adopt`.
    record,    ///< Left by `lease::async_release_after`.
    tombstone, ///< Left by `client::async_break`. It names the client that broke the lock.
    semaphore, ///< The name of a semaphore, some of whose slots are held.
};

/// Whoever wrote a lock's key. Only `value` and `expires_in` are set for other libraries' locks.
struct holder {
    key_kind kind = key_kind::foreign;
    std::string value{};
    std::chrono::milliseconds expires_in{};
    std::string host{};
    std::string ip{};
    std::int64_t process_id = 0;
    std::string task{};
    std::chrono::system_clock::time_point acquired_at{};

    /// How many share the lock. The other members are those of the one with the most time left.
    std::size_t count = 1;

    /// For a semaphore, how many slots it has.
    std::size_t slots = 0;
};

struct node_report {
    std::string address{}; ///< Never includes credentials.
    redlock::answer answer = redlock::answer::pending;
    std::string detail{};
    std::optional<redlock::holder> holder{};
};

/// Why a call ended as it did.
struct report {
    error_code code{};
    std::string name{};
    std::string detail{};
    std::optional<redlock::holder> holder{};

    /// With `errc::recovering`: the time until a quorum votes.
    std::chrono::milliseconds recovery_left{};

    /// In the order of `client_options::nodes`. In a cluster, only the name's master.
    std::vector<node_report> nodes{};

    /// All of the above on one line, with names and labels quoted and escaped.
    [[nodiscard]] std::string message() const;
};

enum class node_state : std::uint8_t {
    connecting,
    voting,
    recovering,
    unreachable,
    misconfigured,
    unwritable,  ///< It answers, but refuses new keys.
    unconfirmed, ///< Too few witnesses say that it is the master.
};

/// Whose word shows that a server which can be replaced by a replica is still the master.
enum class witness_kind : std::uint8_t { none, replicas, sentinels, cluster_nodes };

struct witness_health {
    std::string address{};
    bool confirms = false;
    std::string detail{}; ///< Why not.
};

/// What a node's vote rests on, if it can fail over.
struct failover_health {
    witness_kind kind = witness_kind::none;
    std::string master{}; ///< Where it is now.

    std::size_t witness_count = 0;
    std::size_t witnesses_needed = 0;

    /// The witnesses whose addresses are known.
    std::vector<witness_health> witnesses{};

    /// How long a new master waits before it votes.
    std::chrono::milliseconds pause{};

    /// In a cluster, the part of all names that this shard has.
    double share = 1;
};

/// What some clients have told a node of themselves.
struct terms_in_use {
    std::size_t nodes = 0; ///< How many they list.
    std::chrono::milliseconds max_ttl{};
    std::optional<holder> client{}; ///< One of those clients, if the node names any.
};

struct node_health {
    std::string address{};
    node_state state = node_state::connecting;
    std::string detail{};
    std::chrono::milliseconds recovery_left{};

    // As last seen, and empty or zero before that.
    std::chrono::nanoseconds round_trip{}; ///< Of a health check.
    std::string version{};
    std::string role{};                       ///< "master", "replica", "cluster" or "sentinel".
    std::chrono::microseconds clock_offset{}; ///< How far its clock is ahead of this machine's.
    std::vector<terms_in_use> terms{};
    failover_health failover{};
};

enum class release_status : std::uint8_t {
    released,    ///< A quorum no longer has the key, or this client's next waiter has it.
    not_held,    ///< The lease had already ended.
    unconfirmed, ///< Too few nodes answered. The key goes when they reconnect, or expires.
};

std::string_view to_string(answer value) noexcept;
std::string_view to_string(key_kind value) noexcept;
std::string_view to_string(node_state value) noexcept;
std::string_view to_string(witness_kind value) noexcept;
std::string_view to_string(release_status value) noexcept;
std::string to_string(const holder& value);

/// Writes its `message()`, as fmt and spdlog do.
std::ostream& operator<<(std::ostream& out, const report& value);

} // namespace redlock

template <>
struct fmt::formatter<redlock::report> : formatter<string_view> {
    auto format(const redlock::report& value, auto& context) const {
        return formatter<string_view>::format(value.message(), context);
    }
};
