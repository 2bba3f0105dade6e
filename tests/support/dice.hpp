#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace redlock::support {

/// Seeded choices. It avoids the standard distributions, which differ between libraries.
class dice {
public:
    explicit dice(std::uint64_t seed) : generator_{seed} {}

    std::size_t below(std::size_t limit) { return generator_() % limit; }
    bool one_in(std::size_t chances) { return below(chances) == 0; }

    std::int64_t between(std::int64_t least, std::int64_t most) {
        return least + static_cast<std::int64_t>(below(static_cast<std::size_t>(most - least) + 1));
    }

    std::chrono::nanoseconds between(std::chrono::nanoseconds least,
                                     std::chrono::nanoseconds most) {
        return std::chrono::nanoseconds{between(least.count(), most.count())};
    }

    template <class Choice>
    Choice one_of(std::initializer_list<Choice> choices) {
        return std::span{choices}[below(choices.size())];
    }

    /// `wanted` different numbers below `limit`, in random order.
    std::vector<std::size_t> sample(std::size_t wanted, std::size_t limit) {
        std::vector<std::size_t> all(limit);
        std::iota(all.begin(), all.end(), 0);
        for (std::size_t place = 0; place != wanted; ++place)
            std::swap(all[place], all[place + below(limit - place)]);
        all.resize(wanted);
        return all;
    }

private:
    std::mt19937_64 generator_;
};

} // namespace redlock::support
