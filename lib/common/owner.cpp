#include <redlock/options.hpp>

#include <atomic>
#include <random>

namespace redlock {

/// The count starts at random, since a plug-in may have a copy of the library with one of its own.
std::uint64_t owner::next_id() noexcept {
    static std::atomic<std::uint64_t> last = [] {
        std::random_device entropy;
        return std::uniform_int_distribution<std::uint64_t>{}(entropy);
    }();
    return ++last;
}

} // namespace redlock
