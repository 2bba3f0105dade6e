#include "wire/keys.hpp"

#include <redlock/history.hpp>
#include <redlock/options.hpp>

#include <boost/crc.hpp>
#include <spdlog/fmt/fmt.h>

#include <array>

namespace redlock::wire {
namespace {

/// Each tag has the smallest number with which it hashes to its partition's slot.
std::string tag_of(std::size_t partition) {
    constexpr std::array<unsigned, partitions> numbers{1751,  13132, 17967, 44693, 6318,  8165,
                                                       29308, 22607, 13354, 1537,  13799, 888,
                                                       8303,  88264, 22461, 101567};
    return fmt::format("{{redlock-{}}}", numbers.at(partition));
}

} // namespace

std::uint32_t fence_counter(std::string_view key) noexcept {
    key = key.substr(0, key.find(slot_infix)); // The slots of a semaphore share its counter.
    boost::crc_32_type checksum;
    checksum.process_bytes(key.data(), key.size());
    return checksum.checksum() % fence_counters;
}

std::size_t partition_of(std::string_view key) noexcept {
    return fence_counter(key.substr(0, key.find(record_suffix))) % partitions;
}

own_keys::own_keys(std::string_view key_prefix, std::string_view group,
                   std::optional<std::size_t> partition)
    : tag{partition ? tag_of(*partition) : ""} {
    const std::string start = fmt::format("{}{}{}", tag, key_prefix, reserved_prefix);
    marker = start + "marker";
    terms = fmt::format("{}group:{}", start, group);
    fences = start + "fences";
    waiting = start + "waiting";
    records = fmt::format("{}records:{}", start, group);
    unreplicated = start + "unreplicated";
    longest_hold = fmt::format("{}hold:{}", start, group);
    absent = start + "absent";
    notices = start + (partition ? "shard-notices:" : "notices:");
}

} // namespace redlock::wire
