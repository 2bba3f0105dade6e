#pragma once

// The health check, scripts/probe.lua: what is asked, and what comes back.

#include "wire/commands.hpp"
#include "wire/reply_reader.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::wire {

/// What a client tells the nodes of itself.
struct client_terms {
    std::size_t nodes = 0;
    std::chrono::milliseconds max_ttl{};
    std::chrono::milliseconds hold{}; ///< `max_ttl` plus drift.
    std::string who{};                ///< Like a lock's value. Empty in a shared entry.
};

/// A server that may vote for the clients with this many nodes.
struct place {
    std::size_t nodes = 0;
    std::string epoch{};

    bool operator==(const place&) const = default;
};

template <class Content>
struct terms_entry {
    Content content;

    /// For how long the client that announced it may start leases without announcing again.
    /// Negative once that time has passed.
    std::chrono::milliseconds good_for;
    std::chrono::milliseconds lives_for;
};

struct announcement {
    enum class mode : std::uint8_t {
        read,
        withdraw,
        offer, ///< Unless the node has terms that conflict.
        insist
    };

    mode how = mode::read;
    client_terms terms{};
    std::chrono::milliseconds good_for{};
    std::vector<place> known{};
    std::vector<std::string> offered{}; ///< Epochs.
};

/// Which witnesses the server is to keep track of in its marker.
struct witness_request {
    enum class mode : std::uint8_t { none, replicas, declared, named };

    mode who = mode::none;
    std::string arguments{}; ///< See scripts/parts/witnesses.lua.
};

struct seniority {
    std::string token;

    /// For how long the witness has named the server as master without a break.
    std::chrono::milliseconds age;
    std::int64_t acknowledged; ///< The replication offset, if the witness is a replica.
};

struct probe_request {
    // For a new marker.
    std::string epoch{};
    std::chrono::milliseconds lifetime{};

    /// Whether this run of the server is known to have had a marker.
    bool had_marker = false;

    /// Whether the client may run INFO. If scripts may not, `info` has the text that the client
    /// got.
    bool has_info = false;
    std::string_view info{};

    /// If the server's clock was seen to step forward, how long ago that can have been.
    std::optional<std::chrono::milliseconds> stepped_within{};

    std::optional<wire::announcement> announcement{};
    witness_request witnesses{}; ///< Only with an announcement.
};

struct probe {
    enum class kind : std::uint8_t { master, replica, needs_info };

    kind what = kind::master;
    std::string run_id{}; ///< Empty where INFO is denied.
    std::string epoch{};
    std::chrono::milliseconds age{};
    std::string cause{};
    bool forgets_silently = false;

    /// The marker's PTTL.
    std::chrono::milliseconds countdown{};

    // How long ago a client noticed a step of the server's clock, and the longest ago that the step
    // can have happened. Negative if there was none.
    std::chrono::milliseconds step_seen{-1};
    std::chrono::milliseconds step_after{-1};

    std::chrono::sys_time<std::chrono::microseconds> time{};
    std::string write_error{}; ///< From a server that is out of memory.

    /// Whether the server replicates, and the probe has set the key that no replica gets.
    bool has_unreplicated_key = false;
    std::int64_t offset = 0; ///< Of replication, before this probe's writes.

    // Only if there was an announcement.
    std::size_t most_replicas = 0;
    std::size_t sentinels = 0; ///< As its clients have told it.
    std::vector<seniority> witnesses{};
    std::chrono::milliseconds longest_hold{}; ///< Covers an earlier master's clients too.
    bool has_terms = false;
    bool accepted = false;
    std::vector<terms_entry<client_terms>> clients{};
    std::vector<terms_entry<place>> places{};
};

void write_probe(std::string& out, const own_keys& keys, const probe_request& asked);
probe read_probe(const reply& from);

/// Takes a client's own entry out of the terms.
void write_withdrawal(std::string& out, const own_keys& keys, const client_terms& terms);

/// A script that does nothing. A server keeps it in its cache until it restarts, whatever keys are
/// deleted, so it shows that a server without a marker has had one.
class trace {
public:
    trace(std::string_view marker, unsigned database);

    void write_load(std::string& out) const;

    /// The reply is an error unless the server has it.
    void write_check(std::string& out) const;

private:
    std::string text_;
    std::string digest_;
};

std::string digest_of(std::string_view script_text);

} // namespace redlock::wire
