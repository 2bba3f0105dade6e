#pragma once

#include <redlock/task_label.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace spdlog {
class logger;
} // namespace spdlog

namespace redlock {

struct event;

namespace detail {
class test_double;
} // namespace detail

/// A length of time in an option. Every `std::chrono` duration converts to it without overflow,
/// `1.5s` and `hours::max()` included.
using interval = std::chrono::duration<double>;

inline constexpr std::size_t max_nodes = 16;
inline constexpr std::size_t max_name_size = 8192;
inline constexpr std::size_t max_slots = 1024;
inline constexpr std::size_t max_names = 1024;

/// The slots of a semaphore are the locks `NAME:__slot__:0` and up.
inline constexpr std::string_view slot_infix = ":__slot__:";

struct credentials {
    std::string user{}; ///< Empty: the user in the node's address, if any.
    std::string password{};
};

/// For nodes whose address starts with `rediss://`. The files are PEM.
struct tls_options {
    /// Empty: the system's authorities.
    std::string ca_file{};

    /// For servers that ask for a client certificate. The key may be in the certificate's file.
    std::string certificate_file{};
    std::string key_file{};

    /// What every certificate must name, and what is sent as SNI. Empty: the node's host.
    std::string server_name{};
};

struct client_options {
    /// Independent Redis masters, each as `host`, `host:port` or `redis://user:password@host/db`;
    /// with `rediss://` for TLS, or as `unix:///path`. One that Sentinels watch is
    /// `redis+sentinel://host,host,host/name`. For a Redis Cluster, give some of its nodes, and
    /// nothing else.
    std::vector<std::string> nodes{};

    /// Asked at each connection to a node whose address has no password, so it can give a token
    /// that rotates. It runs on the client's executor and must not block. If it throws, that
    /// connection fails, and is tried again.
    std::function<redlock::credentials(std::string_view address)> credentials{};

    tls_options tls{};

    /// Put before every lock name, and before the library's own keys.
    std::string key_prefix{};

    /// What other clients are told that this one is doing, unless a call says otherwise.
    std::string task{};

    /// How long a lock outlives a holder that died. Unset: 10 s, or `max_ttl` if that is less.
    std::optional<interval> ttl{};

    /// The longest `ttl` that this client may use. A node that forgot its keys stays out of votes
    /// for the largest `max_ttl` of any client.
    interval max_ttl = std::chrono::seconds{10};

    /// How much the rates of any two clocks may differ.
    double drift_factor = 0.01;

    /// How long a node may leave requests unanswered before it counts as unreachable.
    interval node_timeout = std::chrono::milliseconds{500};

    /// The time between checks of each node. It is capped at a second or at half of `max_ttl`,
    /// whichever is longer.
    interval health_check_interval = std::chrono::seconds{1};

    /// Turn this off only for throwaway servers, or for nodes with `appendfsync always`.
    bool restart_guard = true;

    /// Leases plus pending calls. Further calls fail with `errc::overloaded`.
    std::size_t max_operations = 1'000'000;

    /// Unset: spdlog's default logger.
    std::shared_ptr<spdlog::logger> logger{};

    /// Is told of each acquire and of each lease's end, for tracing. It runs on the client's
    /// executor, one call at a time, and must not block. What it throws is ignored.
    std::function<void(const event&)> observer{};

    /// Clients of one group and `key_prefix` must list the same nodes. Services that share servers
    /// but no lock, and list different ones, each need a group.
    std::string group{};

    /// Set by `redlock::testing::nodes::options`.
    std::shared_ptr<detail::test_double> test_double{};
};

struct break_options {
    /// Also breaks another library's lock.
    bool force = false;

    /// The lock is free within this time, however long its keys have left. It must be at least the
    /// holder's `ttl`, and at least `max_ttl`.
    std::optional<interval> free_within{};
};

/// Stands for one piece of work, so that its parts can re-enter its locks. Each new owner differs
/// from all others, and a copy is the same owner.
class owner {
public:
    friend auto operator<=>(const owner&, const owner&) = default;

private:
    static std::uint64_t next_id() noexcept;

    std::uint64_t id_ = next_id();
};

struct acquire_options {
    /// Unset: the client's.
    std::optional<interval> ttl{};

    /// Bounds the whole call. Unset: no limit.
    std::optional<interval> timeout{};

    /// Empty: the client's.
    task_label task{};

    bool auto_renew = true;

    /// The lease is lost this long after it was acquired, however it is renewed.
    std::optional<interval> max_hold{};

    /// Asks for a fencing token; see `lease::fence`.
    bool fence = false;

    /// Shares the lock with other such leases, and excludes only the ordinary ones.
    bool shared = false;

    /// Makes the name a semaphore with this many slots, and acquires one of them.
    std::optional<std::size_t> slots{};

    /// If this owner has a lease on the name from the same client, the call re-enters it: it gets
    /// another lease on the same terms, with no round trip. The last to be released unlocks.
    std::optional<redlock::owner> owner{};

    /// After its release, the lock stays with this client for so long, and the next acquire with
    /// the same options makes no round trip. Another client that asks gets it at once, unless that
    /// is version 0.1.0 or another library. It needs an exclusive lease that renews itself.
    interval linger{};
};

// g++ 12 destroys a braced argument twice inside a co_await expression.
static_assert(std::is_trivially_destructible_v<acquire_options>);

/// Splits a list of node addresses at commas, semicolons and white space, and drops quotes. A bare
/// number is a port of the host before it. Throws `redlock::error` if that may have cut a password
/// in two.
std::vector<std::string> parse_nodes(std::string_view list);

/// A node's address as reports show it, without credentials. Throws `redlock::error` if it is bad.
std::string node_label(const std::string& address);

} // namespace redlock
