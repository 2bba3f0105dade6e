#include "unit/common.hpp"

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(reentry_tests, world)

BOOST_AUTO_TEST_CASE(entries_cost_no_round_trip_and_the_last_exit_releases_in_any_order) {
    client& a = connected_client();
    const owner me;
    const call outer = await(a.acquire("lock", {.fence = true, .owner = me}));
    run_for(10ms);
    const std::size_t commands = lock_commands();
    const call inner = await(a.try_acquire("lock", {.owner = me}));
    BOOST_TEST(inner->took() == 0s);
    BOOST_TEST(inner->lease->fence() == outer->lease->fence());

    BOOST_TEST(await(a.release(outer))->release == release_status::released);
    BOOST_TEST(await(a.release(outer))->release == release_status::not_held);
    BOOST_TEST(lock_commands() == commands);
    run_for(30s);
    BOOST_TEST(!a.valid(outer));
    BOOST_TEST(a.valid(inner));

    BOOST_TEST(await(a.release(inner))->release == release_status::released);
    BOOST_TEST(locks() == 0U);
    BOOST_TEST(await(a.acquire("lock", {.owner = me}))->took() == 1ms);
}

BOOST_AUTO_TEST_CASE(another_owner_another_client_and_no_owner_are_all_excluded) {
    client& a = connected_client();
    const owner me;
    await(a.acquire("lock", {.owner = me}));
    BOOST_TEST(refused_as_busy(await(a.try_acquire("lock", {.owner = owner{}}))));
    BOOST_TEST(refused_as_busy(await(a.try_acquire("lock"))));
    BOOST_TEST(refused_as_busy(await(connected_client().try_acquire("lock", {.owner = me}))));
}

BOOST_AUTO_TEST_CASE(simultaneous_calls_of_one_owner_all_enter) {
    client& a = connected_client();
    const owner me;
    const std::array calls{a.acquire("lock", {.owner = me}), a.try_acquire("lock", {.owner = me}),
                           a.acquire("lock", {.owner = me})};
    for (const call& each : calls)
        BOOST_TEST(a.valid(await(each)));
}

BOOST_AUTO_TEST_CASE(a_loss_reaches_every_entry_and_cannot_be_reentered) {
    client& a = connected_client();
    const owner me;
    const call outer = await(a.acquire("lock", {.owner = me}));
    const call inner = await(a.acquire("lock", {.owner = me}));
    const call gone = await(a.acquire("lock", {.owner = me}));
    const std::array told{a.wait_lost(outer), a.wait_lost(inner), a.wait_lost(gone)};
    a.release(gone);
    BOOST_TEST(await(told[2])->code == aborted());
    for (server& node : nodes)
        node.redis().execute({"DEL", "lock"});
    BOOST_TEST(!await(told[0])->code);
    BOOST_TEST(!await(told[1])->code);
    BOOST_TEST(!a.valid(inner));
    BOOST_TEST(await(a.acquire("lock", {.owner = me}))->code == errc::lost);

    a.release(outer);
    BOOST_TEST(await(a.release(inner))->release == release_status::not_held);
    BOOST_TEST(a.valid(await(a.acquire("lock", {.owner = me}))));
}

BOOST_AUTO_TEST_CASE(an_entry_that_needs_a_fence_is_refused_if_the_lease_has_none) {
    client& a = connected_client();
    const owner me;
    await(a.acquire("lock", {.owner = me}));
    BOOST_TEST(await(a.acquire("lock", {.fence = true, .owner = me}))->code ==
               errc::invalid_option);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
