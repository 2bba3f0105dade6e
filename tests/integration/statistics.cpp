#include "integration/common.hpp"

#include <numeric>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(statistics_tests, live_nodes)

BOOST_AUTO_TEST_CASE(each_outcome_is_counted_and_observed_once) {
    words seen;
    client_options given = options();
    given.observer = [&](const event& happened) {
        constexpr std::array names{"acquired", "failed", "released", "lost"};
        seen.push_back(names.at(static_cast<std::size_t>(happened.what)) + " "s +
                       std::string{happened.name} + (happened.fence != 0 ? " fenced" : "") +
                       (happened.report != nullptr ? " with a report" : ""));
        throw std::runtime_error{"the tracer is broken"};
    };
    blocking_client a{given};
    lease held = a.acquire("one", {.fence = true});
    BOOST_TEST(!a.try_acquire("one"));
    const std::stop_source stopped;
    stopped.request_stop();
    BOOST_CHECK_THROW(static_cast<void>(a.acquire("one", {}, stopped.get_token())), error);
    a.release(held);
    held = a.acquire("two", {.max_hold = 500ms});
    held.async_wait_lost(asio::use_future).get();
    a.release(held);

    const statistics all = a.stats();
    BOOST_TEST(seen == (words{"acquired one fenced", "failed one with a report",
                              "failed one with a report", "released one fenced", "acquired two",
                              "lost two with a report"}),
               boost::test_tools::per_element());
    BOOST_TEST((std::array{all.acquired, all.failed.at(errc::busy), all.cancelled, all.released,
                           all.lost} == std::array<std::uint64_t, 5>{2, 1, 1, 1, 1}));
    for (const latency_histogram& each : {all.acquire_time, all.hold_time}) {
        BOOST_TEST(std::reduce(each.counts.begin(), each.counts.end()) == 2U);
        BOOST_TEST(each.sum > 0s);
    }
    BOOST_TEST(all.nodes.size() == 3U);
    BOOST_TEST(std::ranges::count_if(
                   all.nodes, [](const node_health& node) { return node.round_trip > 0s; }) >= 2);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
