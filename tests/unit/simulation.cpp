#include "simulator/simulation.hpp"

#include "checker/checker.hpp"

#include <boost/test/unit_test.hpp>

namespace redlock::sim {
BOOST_AUTO_TEST_SUITE(simulation_tests)

BOOST_AUTO_TEST_CASE(a_seed_replays_its_run_exactly_and_another_seed_does_not) {
    for (const auto& [name, share, simulate] : scenarios()) {
        for (std::uint64_t seed = 1; seed <= 3; ++seed) {
            BOOST_TEST_INFO_SCOPE(name << ' ' << seed);
            const checker::history first = simulate(seed);
            BOOST_TEST((first != simulate(seed + 1000)));
            BOOST_TEST((first == simulate(seed)));
        }
    }
}

BOOST_AUTO_TEST_CASE(without_the_restart_guard_the_simulator_finds_two_holders) {
    std::size_t overlaps = 0;
    for (std::uint64_t seed = 1; seed <= 100 && overlaps == 0; ++seed)
        overlaps = checker::check(simulate_workers(seed, pace::relaxed, false))
                       .count(checker::rule::one_holder);
    BOOST_TEST(overlaps != 0U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
