#include "unit/common.hpp"

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(queries_tests, world)

BOOST_AUTO_TEST_CASE(inspecting_tells_free_from_held_from_unknown) {
    client& a = connected_client();
    const auto inspect = [&] { return await(a.submit(detail::inspect_command{"lock"})); };
    BOOST_TEST(!inspect()->report->holder);

    nodes[0].redis().execute({"SET", "lock", "stray", "NX", "PX", "9000"});
    BOOST_TEST(!inspect()->report->holder);
    BOOST_TEST(inspect()->report->nodes[0].holder.value().value == "stray");

    await(a.acquire("lock", {.task = "mine"}));
    BOOST_TEST(!inspect()->code);
    BOOST_TEST(inspect()->report->holder.value().task == "mine");

    nodes[1].kill();
    nodes[2].kill();
    BOOST_TEST(inspect()->code == errc::no_quorum);
}

BOOST_AUTO_TEST_CASE(readiness_comes_with_a_voting_quorum) {
    client& a = connected_client();
    const auto ready = [&](std::optional<interval> timeout) {
        return await(a.submit(detail::wait_ready_command{timeout}));
    };
    BOOST_TEST(!ready(0s)->code);
    nodes[0].kill();
    nodes[1].kill();
    run_for(10ms);
    BOOST_TEST(ready(1s)->code == errc::no_quorum);
    nodes[0].restart();
    BOOST_TEST(ready(2s)->code == errc::recovering);
    BOOST_TEST(!ready({})->code);
    BOOST_TEST(a.valid(await(a.try_acquire("lock"))));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
