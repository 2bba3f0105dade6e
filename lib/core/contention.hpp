#pragma once

#include <boost/container_hash/hash.hpp>

#include <array>
#include <cstddef>
#include <string_view>

namespace redlock::core {

/// Remembers a few keys whose last lease had to be waited for, so that the next acquire can skip a
/// SET that would fail. A wrong guess costs no round trip.
class contention {
public:
    void note(std::string_view key, bool had_to_wait) noexcept {
        const std::size_t hash = boost::hash_value(key);
        hashes_.at(hash % hashes_.size()) = had_to_wait ? hash : 0;
    }

    [[nodiscard]] bool was_seen(std::string_view key) const noexcept {
        const std::size_t hash = boost::hash_value(key);
        return hashes_.at(hash % hashes_.size()) == hash;
    }

private:
    std::array<std::size_t, 64> hashes_{};
};

} // namespace redlock::core
