#include "core/validity.hpp"

#include "support/printing.hpp"

namespace redlock::core {
BOOST_AUTO_TEST_SUITE(validity_tests)

using namespace std::chrono_literals;

BOOST_AUTO_TEST_CASE(ten_seconds_lose_one_percent_and_two_milliseconds) {
    BOOST_TEST(valid_until({}, 10s, 0.01).time_since_epoch() == 9898ms);
    BOOST_TEST(valid_until({}, 10s, 0).time_since_epoch() == 9998ms);
    BOOST_TEST(recovery_time(10s, 0.01) == 10102ms);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::core
