#pragma once

// Asking a Sentinel or a cluster node which server is the master.

#include "wire/reply_reader.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::wire {

struct endpoint {
    std::string host{};
    std::uint16_t port = 0;

    bool operator==(const endpoint&) const = default;
};

std::string to_string(const endpoint& server);

struct named_master {
    endpoint address;

    /// Rises at each failover. So a witness that gives the same epoch twice has named no other
    /// master in between.
    std::uint64_t configuration_epoch;
};

struct peer {
    std::string id; ///< Empty for a Sentinel.
    endpoint address;
};

/// What a witness says.
struct testimony {
    std::string id{};

    /// One for a Sentinel, and one for each partition of a cluster.
    std::vector<std::optional<named_master>> masters{};

    /// How many witnesses it knows of, itself included.
    std::size_t witnesses = 0;

    /// The other Sentinels; or all nodes of the cluster, sorted by id.
    std::vector<peer> peers{};
};

void write_sentinel_id(std::string& out);
void write_sentinel_master(std::string& out, std::string_view name);
void write_sentinel_peers(std::string& out, std::string_view name);
void write_cluster_nodes(std::string& out);

// These throw `protocol_error`.

/// Leaves `id` and `peers` empty, since other commands give those.
testimony read_sentinel_master(const reply& from);
std::vector<peer> read_sentinel_peers(const reply& from);

/// `reached_at` is the address of the node that gave the text. Host names are for TLS, whose
/// certificates seldom name an IP address.
testimony read_cluster_nodes(std::string_view text, const endpoint& reached_at, bool by_host_name);

} // namespace redlock::wire
