#pragma once

#include "core/base/time.hpp"
#include "wire/lock_value.hpp"

#include <boost/random/taus88.hpp>
#include <boost/random/uniform_int_distribution.hpp>

#include <cstddef>
#include <cstdint>

namespace redlock::core {

/// Ids and jitter from a seed, so that a run can be replayed.
class random_source {
public:
    explicit random_source(const wire::unique_id& seed)
        : last_id_{seed}, generator_{static_cast<std::uint32_t>(seed[0])} {}

    /// Counts up from 128 random bits: never a repeat in this client, and a collision with
    /// another client is as unlikely as between random ids.
    wire::unique_id next_id() noexcept {
        ++last_id_[1];
        return last_id_;
    }

    duration between(duration least, duration most) {
        return duration{
            boost::random::uniform_int_distribution{least.count(), most.count()}(generator_)};
    }

    std::size_t below(std::size_t limit) {
        return boost::random::uniform_int_distribution<std::size_t>{0, limit - 1}(generator_);
    }

private:
    wire::unique_id last_id_;
    boost::random::taus88 generator_;
};

} // namespace redlock::core
