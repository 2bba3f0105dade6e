#include "unit/common.hpp"

#include <boost/asio/error.hpp>

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(engine_tests, world)

BOOST_AUTO_TEST_CASE(closing_cancels_waiters_and_flushes_releases_within_its_bound) {
    client& a = connected_client();
    const call kept = await(a.acquire("kept"));
    const call lost = a.wait_lost(kept);
    std::vector<call> leases;
    std::vector<call> waiters;
    for (int i = 0; i != 100; ++i) {
        leases.push_back(await(a.acquire("lock" + std::to_string(i))));
        waiters.push_back(a.acquire("kept"));
    }
    nodes[2].frozen = true;
    for (const call& each : leases)
        a.release(each);

    BOOST_TEST(await(a.submit(core::close_command{}))->took() <= 500ms);
    BOOST_TEST(a.pending_calls() == 0U);
    for (const call& each : waiters)
        BOOST_TEST(each->code == boost::asio::error::operation_aborted);
    BOOST_TEST(!a.valid(kept));
    BOOST_TEST(!lost->code);
    for (std::size_t node = 0; node != 2; ++node) {
        BOOST_TEST(nodes[node].locks() == 1U);
        BOOST_TEST((nodes[node].value_of("kept") == kept->lease->value()));
    }
    BOOST_TEST(a.next_wake() == forever);
}

BOOST_AUTO_TEST_CASE(calls_after_closing_complete_at_once) {
    client& a = connected_client();
    const call held = await(a.acquire("lock"));
    BOOST_TEST(await(a.submit(core::close_command{}))->took() == 0s);
    BOOST_TEST(await(a.acquire("other"))->code == boost::asio::error::operation_aborted);
    BOOST_TEST(await(a.extend(held))->code == errc::lost);
    BOOST_TEST(await(a.release(held))->release == release_status::not_held);
    BOOST_TEST(!await(a.submit(core::close_command{}))->code);
}

BOOST_AUTO_TEST_CASE(a_drain_refuses_new_locks_and_closes_once_the_held_ones_are_released) {
    client& a = connected_client();
    const owner work;
    const call held = await(a.acquire("lock", {.owner = work}));
    const std::array waiters{a.acquire("lock"), a.acquire_all({"free", "lock"})};
    run_for(1s);
    const call drain = a.submit(core::drain_command{1min});
    for (const call& refused :
         {waiters[0], waiters[1], a.try_acquire("other"), a.submit(core::wait_ready_command{})})
        BOOST_TEST(await(refused)->code == boost::asio::error::operation_aborted);

    const call again = await(a.acquire("lock", {.owner = work}));
    run_for(30s);
    BOOST_TEST((a.valid(held) && a.valid(again) && !drain->completed_at));
    a.release(again);
    BOOST_TEST(await(a.release(held))->release == release_status::released);
    BOOST_TEST(!await(drain)->code);
    BOOST_TEST(a.engine().closed());
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_CASE(a_drain_that_times_out_closes_and_leaves_the_keys_to_expire) {
    client& a = connected_client();
    const call held = await(a.acquire("lock"));
    const call drain = await(a.submit(core::drain_command{2s}));
    BOOST_TEST((drain->code == errc::timed_out && drain->took() == 2s));
    BOOST_TEST(!a.valid(held));
    BOOST_TEST(locks() == 3U);
}

BOOST_AUTO_TEST_CASE(calls_beyond_the_limit_are_overloaded_until_one_ends) {
    client& a = connected_client({.max_operations = 2});
    const call held = await(a.acquire("lock"));
    a.acquire("lock");
    BOOST_TEST(await(a.acquire("other"))->code == errc::overloaded);
    BOOST_TEST(await(a.release(held))->release == release_status::released);
    BOOST_TEST(a.valid(await(a.acquire("other"))));
}

BOOST_AUTO_TEST_CASE(the_releases_and_renewals_of_one_turn_share_capped_script_calls) {
    client& a = connected_client();
    std::vector<call> leases;
    while (leases.size() != 600)
        leases.push_back(a.acquire(std::to_string(leases.size())));
    run_for(4s);
    BOOST_TEST(nodes[0].lock_commands == 600U + 3U);
    for (const call& each : leases)
        a.release(each);
    BOOST_TEST(await(a.acquire("0"))->took() == 1ms);
    BOOST_TEST(nodes[0].lock_commands == 600U + 3U + 3U + 1U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
