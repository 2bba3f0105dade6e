#include "core/base/voters.hpp"

#include "support/dice.hpp"

#include <redlock/options.hpp>

#include <boost/test/unit_test.hpp>

namespace redlock::core {
BOOST_AUTO_TEST_SUITE(voters_tests)

BOOST_AUTO_TEST_CASE(a_quorum_is_the_smallest_set_that_meets_every_other) {
    for (std::size_t nodes = 1; nodes <= max_nodes; ++nodes) {
        BOOST_TEST(2 * voters{nodes}.quorum() > nodes);
        BOOST_TEST(2 * (voters{nodes}.quorum() - 1) <= nodes);
    }
}

BOOST_AUTO_TEST_CASE(a_vote_is_decided_exactly_when_the_remaining_answers_cannot_matter) {
    for (std::size_t nodes = 1; nodes <= max_nodes; ++nodes) {
        for (std::size_t yes = 0; yes <= nodes; ++yes) {
            for (std::size_t no = 0; yes + no <= nodes; ++no) {
                const bool wins_at_worst = 2 * yes > nodes;
                const bool wins_at_best = 2 * (nodes - no) > nodes;
                const verdict given = voters{nodes}.tally(yes, no);
                BOOST_TEST((given == verdict::won) == wins_at_worst);
                BOOST_TEST((given == verdict::lost) == !wins_at_best);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(the_value_that_completes_a_quorum_is_counted_among_all_nodes) {
    const voters five{5};
    BOOST_TEST(five.completing<int>({1, 9, 4, 7, 2}).value() == 4);
    BOOST_TEST(five.completing<int>({9, 4, 7}).value() == 4);
    BOOST_TEST(five.completing<int>({9, 4, 7}, std::less{}).value() == 9);
    BOOST_TEST(!five.completing<int>({9, 4}));
}

BOOST_AUTO_TEST_CASE(in_any_order_a_verdict_never_changes_and_two_rivals_never_both_win) {
    for (std::uint64_t seed = 1; seed <= 5000; ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        support::dice dice{seed};
        const std::size_t nodes = 1 + dice.below(max_nodes);
        std::array rivals{answers{nodes}, answers{nodes}};
        std::size_t votes = 0;
        for (const std::size_t node : dice.sample(nodes, nodes)) {
            const verdict before = rivals[0].tally();
            rivals[0][node] = dice.one_of({answer::granted, answer::granted, answer::granted,
                                           answer::held, answer::recovering, answer::timed_out});
            rivals[1][node] = rivals[0][node] == answer::granted ? answer::held : answer::granted;
            votes += rivals[0][node] == answer::granted ? 1U : 0U;
            BOOST_TEST_REQUIRE((before == verdict::pending || rivals[0].tally() == before));
        }
        BOOST_TEST_REQUIRE(
            (rivals[0].tally() == (2 * votes > nodes ? verdict::won : verdict::lost)));
        BOOST_TEST_REQUIRE(
            (rivals[0].tally() == verdict::lost || rivals[1].tally() == verdict::lost));
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::core
