#pragma once

// Where things are on a server. All of it is part of the stored format.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::wire {

/// The library's own keys start with this, after the key prefix.
inline constexpr std::string_view reserved_prefix = "__redlock__:";

/// A queue's key is the lock's key plus this.
inline constexpr std::string_view queue_suffix = ":__redlock__:queue";

/// In a cluster, names are spread over this many hash slots, which are evenly spaced.
inline constexpr std::size_t partitions = 16;

constexpr std::size_t hash_slot_of(std::size_t partition) noexcept {
    constexpr std::size_t spacing = 16'384 / partitions;
    return (partition * spacing) + (spacing / 2);
}

inline constexpr std::uint32_t fence_counters = 1024;

/// Which of the fence counters serves a key.
std::uint32_t fence_counter(std::string_view key) noexcept;

/// A record is in the partition of its name, so that a job needs only one shard.
std::size_t partition_of(std::string_view key) noexcept;

struct own_keys {
    explicit own_keys(std::string_view key_prefix, std::string_view group = {},
                      std::optional<std::size_t> partition = std::nullopt);

    [[nodiscard]] bool in_cluster() const noexcept { return !tag.empty(); }

    /// The hash tag that goes before every key of a partition. Redis hashes only the first tag in a
    /// key, so braces in a prefix or a name have no effect.
    std::string tag;

    std::string marker;
    std::string terms;
    std::string fences;
    std::string waiting;
    std::string records; ///< The index of records and journals, which outlive `max_ttl`.
    std::string unreplicated;
    std::string longest_hold;

    /// A key that is never set. Naming it in a command shows whether the slot is migrating, since a
    /// cluster then refuses a command with a missing key.
    std::string absent;

    /// What the channels of notices start with.
    std::string notices;
};

} // namespace redlock::wire
