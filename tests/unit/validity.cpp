#include "core/base/validity.hpp"

#include "support/dice.hpp"
#include "support/printing.hpp"

namespace redlock::core {
BOOST_AUTO_TEST_SUITE(validity_tests)

using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(ten_seconds_lose_one_percent_and_two_milliseconds) {
    BOOST_TEST(valid_until({}, 10s, 0.01).time_since_epoch() == 9898ms);
    BOOST_TEST(valid_until({}, 10s, 0).time_since_epoch() == 9998ms);
    BOOST_TEST(recovery_time(10s, 0.01) == 10102ms);
}

BOOST_AUTO_TEST_CASE(at_any_allowed_drift_a_lease_ends_before_its_key_and_before_a_recovery) {
    for (std::uint64_t seed = 1; seed <= 20'000; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        support::dice dice{seed};
        const double drift = static_cast<double>(dice.between(0, 500)) / 1000;
        const auto ttl = std::chrono::ceil<milliseconds>(
            dice.between(5ms, dice.one_of<duration>({1s, 1h, 365 * 24h})));
        const duration validity = valid_until({}, ttl, drift).time_since_epoch();

        // On the node's clock. The client's runs slower by the whole factor, and Redis counts in
        // whole milliseconds.
        const auto lease_length = validity / (1 - drift);
        BOOST_TEST_REQUIRE(lease_length <= ttl - 1ms);
        // Whoever times the recovery may run faster than the node by the whole factor.
        BOOST_TEST_REQUIRE(lease_length <= recovery_time(ttl, drift) / (1 + drift));
        BOOST_TEST_REQUIRE(std::chrono::abs(ttl_for(validity, drift) - ttl) <= 1ms);
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::core
