#include "unit/common.hpp"

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(multi_lock_tests, world)

BOOST_AUTO_TEST_CASE(opposite_orders_take_turns) {
    client& a = connected_client();
    client& b = connected_client();
    a.routes[0].latency = b.routes[2].latency = 100us;
    const call one = a.acquire_all({"x", "y", "x"}, {.fence = true});
    const call other = b.acquire_all({"y", "x"}, {.fence = true});
    run_for(30s);
    BOOST_TEST_REQUIRE(a.valid(one) != b.valid(other));
    const bool a_won = a.valid(one);
    BOOST_TEST(await(a_won ? a.release(one) : b.release(other))->release ==
               release_status::released);
    const call later = await(a_won ? other : one);
    for (const char* name : {"x", "y"})
        BOOST_TEST(later->lease->fence(name) > (a_won ? one : other)->lease->fence(name));
}

BOOST_AUTO_TEST_CASE(a_try_a_timeout_and_a_cancellation_leave_none_of_the_names) {
    client& a = connected_client();
    await(a.acquire("y"));
    const call tried = await(a.acquire_all({"x", "y", "z"}, {}, false));
    BOOST_TEST(refused_as_busy(tried));
    BOOST_TEST(tried->report->name == "y");
    const call timed = await(a.acquire_all({"x", "y"}, {.timeout = 1s}));
    BOOST_TEST(timed->code == errc::busy);
    BOOST_TEST(timed->took() == 1s);
    for (time delay{}; delay < 5ms; delay += 250us) {
        const call cancelled = a.acquire_all({"w", "x", "y"});
        after(delay, [&] { a.cancel(cancelled); });
        BOOST_TEST(await(cancelled)->code == aborted());
        run_for(1ms);
        BOOST_TEST(locks() == 3U);
    }
    BOOST_TEST(await(a.acquire_all({}))->code == errc::invalid_option);
    BOOST_TEST(await(a.acquire_all({"x", ""}))->code == errc::invalid_option);
}

BOOST_AUTO_TEST_CASE(losing_one_name_loses_the_lease_and_the_others_stay_until_its_release) {
    client& a = connected_client();
    const call held = await(a.acquire_all({"x", "y"}));
    BOOST_TEST(!await(a.extend(held))->code);
    const call told = a.wait_lost(held);
    for (server& node : nodes)
        node.redis().execute({"DEL", "y"});
    BOOST_TEST(!await(told)->code);
    BOOST_TEST(!a.valid(held));
    BOOST_TEST(held->lease->loss()->name == "y");
    BOOST_TEST(await(a.extend(held))->code == errc::lost);
    BOOST_TEST(locks() == 3U);
    BOOST_TEST(await(a.release(held))->release == release_status::not_held);
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_CASE(the_terms_start_when_the_last_name_is_won) {
    client& a = connected_client();
    for (const acquire_options& terms :
         {acquire_options{.ttl = 1s, .auto_renew = false}, {.max_hold = 1s}}) {
        const call blocking = await(a.acquire("y"));
        const call both = a.acquire_all({"x", "y"}, terms);
        run_for(2950ms);
        a.release(blocking);
        BOOST_TEST(a.remaining(await(both)) > 950ms);
        BOOST_TEST(await(a.wait_lost(both))->took() < 1s);
        await(a.release(both));
    }
}

BOOST_AUTO_TEST_CASE(a_name_that_is_lost_during_the_wait_for_another_is_taken_again) {
    client& a = connected_client();
    const call blocking = await(a.acquire("y"));
    const call both = a.acquire_all({"x", "y"});
    run_for(1s);
    a.submit(core::break_command{"x", {}});
    run_for(20s);
    a.release(blocking);
    BOOST_TEST(a.valid(await(both)));
}

BOOST_AUTO_TEST_CASE(an_outage_after_the_last_name_is_no_quorum) {
    client& a = connected_client();
    after(2100us, [&] { cut_off(a, {0, 1}); });
    BOOST_TEST(await(a.acquire_all({"x", "y"}, {.auto_renew = false}, false))->code ==
               errc::no_quorum);
}

BOOST_AUTO_TEST_CASE(a_ttl_that_cannot_last_through_the_names_is_too_slow) {
    client& a = connected_client();
    set_round_trip(a, 100ms);
    BOOST_TEST(await(a.acquire_all({"x", "y", "z"}, {.ttl = 150ms, .auto_renew = false}))->code ==
               errc::too_slow);
}

BOOST_AUTO_TEST_CASE(free_names_take_one_round_trip) {
    world scene;
    client& own = scene.connected_client();
    const call all = scene.await(own.acquire_all({"a", "b", "c", "d"}, {.fence = true}));
    BOOST_TEST(own.valid(all));
    BOOST_TEST(all->took() == 1ms);
}

BOOST_AUTO_TEST_CASE(a_call_that_waits_for_one_name_holds_no_later_one) {
    world scene;
    client& own = scene.connected_client();
    client& other = scene.connected_client();
    const call middle = scene.await(other.acquire("b"));
    const call all = own.acquire_all({"a", "b", "c"});
    scene.run_for(50ms);
    BOOST_TEST(refused_as_busy(scene.await(other.try_acquire("a"))));
    const call last = scene.await(other.try_acquire("c"));
    BOOST_TEST(other.valid(last));
    other.release(last);
    other.release(middle);
    BOOST_TEST(own.valid(scene.await(all)));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
