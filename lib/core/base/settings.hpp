#pragma once

// Options after checking, in the units that the core works in.

#include "common/refusal.hpp"
#include "core/base/time.hpp"
#include "wire/commands.hpp"
#include "wire/testimony.hpp"

#include <redlock/options.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::core {

/// The Sentinels that say where a master is.
struct sentinel_group {
    std::vector<wire::endpoint> sentinels{};
    std::string master_name{};
    std::string user{};
    std::optional<std::string> password{};

    bool operator==(const sentinel_group&) const = default;
};

struct node_address {
    std::string host{}; ///< With port zero, the path of a Unix socket.
    std::uint16_t port = 0;
    std::string user{};
    std::optional<std::string> password{};
    unsigned database = 0;
    bool tls = false;

    /// How many of its replicas can be promoted, if the address says.
    std::optional<std::size_t> replicas{};

    /// If set, the host and port are those of the first Sentinel.
    std::optional<sentinel_group> group{};

    /// If Sentinels or a cluster led to this server, the label of the address that the user listed.
    std::string listed_as{};

    /// The address without its credentials, which is the only form that may be shown.
    [[nodiscard]] std::string label() const;

    /// A server that was found through this address, and is logged in to in the same way.
    [[nodiscard]] node_address leading_to(const wire::endpoint& found) const;
    [[nodiscard]] wire::endpoint endpoint() const { return {host, port}; }

    bool operator==(const node_address&) const = default;
};

struct settings {
    /// Throws `redlock::error`.
    settings(const client_options& options, std::vector<node_address> addresses);

    // Each of these throws `redlock::error` with `errc::invalid_option`, or returns its argument
    // in the core's terms.
    [[nodiscard]] std::string key_for(std::string_view name) const;
    [[nodiscard]] std::string pattern_for(std::string_view glob) const;
    [[nodiscard]] milliseconds checked_ttl(interval given) const;

    /// How long to wait for a server that may have stopped answering, before going on without it.
    [[nodiscard]] duration patience() const noexcept {
        return std::min<duration>(node_timeout, std::chrono::seconds{1});
    }

    [[nodiscard]] std::string_view name_of(std::string_view key) const noexcept {
        return key.substr(key_prefix.size());
    }

    std::vector<node_address> nodes;
    std::string key_prefix;
    std::string group;
    std::string task;
    double drift_factor;
    milliseconds max_ttl;
    milliseconds ttl;
    duration node_timeout;
    duration health_check_interval; ///< Short enough to keep the terms on the nodes alive.
    bool restart_guard;
    std::size_t max_operations;
};

/// When a timeout that starts now ends. Throws `redlock::error` if it is not a number.
time_point deadline_after(time_point now, std::optional<interval> timeout);

} // namespace redlock::core
