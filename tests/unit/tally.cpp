#include "core/tally.hpp"

#include <redlock/options.hpp>

#include <boost/test/unit_test.hpp>

namespace redlock::core {
BOOST_AUTO_TEST_SUITE(tally_tests)

BOOST_AUTO_TEST_CASE(a_quorum_is_the_smallest_set_that_meets_every_other) {
    for (std::size_t nodes = 1; nodes <= max_nodes; ++nodes) {
        BOOST_TEST(2 * quorum(nodes) > nodes);
        BOOST_TEST(2 * (quorum(nodes) - 1) <= nodes);
    }
}

BOOST_AUTO_TEST_CASE(a_vote_is_decided_exactly_when_the_remaining_answers_cannot_matter) {
    for (std::size_t nodes = 1; nodes <= max_nodes; ++nodes) {
        for (std::size_t yes = 0; yes <= nodes; ++yes) {
            for (std::size_t no = 0; yes + no <= nodes; ++no) {
                const bool wins_at_worst = 2 * yes > nodes;
                const bool wins_at_best = 2 * (nodes - no) > nodes;
                const verdict given = tally(nodes, yes, no);
                BOOST_TEST((given == verdict::won) == wins_at_worst);
                BOOST_TEST((given == verdict::lost) == !wins_at_best);
            }
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::core
