#include "unit/common.hpp"

#include "core/locks/capacity.hpp"

namespace redlock::sim {

struct crowded : world {
    crowded() : world{1} {}

    static std::vector<call> acquire_many(client& who, std::size_t count,
                                          const acquire_options& options = {}) {
        std::vector<call> calls;
        while (calls.size() != count)
            calls.push_back(who.acquire(std::to_string(calls.size()), options));
        return calls;
    }

    static std::size_t granted(const client& who, const std::vector<call>& calls) {
        return static_cast<std::size_t>(
            std::ranges::count_if(calls, [&](const call& each) { return who.valid(each); }));
    }

    client& own = connected_client();
};

BOOST_AUTO_TEST_SUITE(capacity_tests)

BOOST_FIXTURE_TEST_CASE(attempts_beyond_the_bound_wait_for_room_in_their_order, crowded) {
    const std::vector<call> calls = acquire_many(own, core::capacity::most_attempts + 10);
    own.cancel(calls.back());
    run_for(1500us);
    BOOST_TEST(granted(own, calls) == core::capacity::most_attempts);
    BOOST_TEST(own.valid(calls.front()));
    run_for(1ms);
    BOOST_TEST(granted(own, calls) == calls.size() - 1);
}

BOOST_FIXTURE_TEST_CASE(waiters_beyond_the_queues_places_still_get_their_locks, crowded) {
    const std::size_t count = core::capacity::most_queue_places + 100;
    for (std::size_t name = 0; name != count; ++name)
        nodes[0].redis().execute(
            {"SET", std::to_string(name), "redlock/1 a b 1 c d e", "PX", "60000"});
    const std::vector<call> calls = acquire_many(own, count);
    run_for(10ms);
    const std::string last = std::to_string(count - 1);
    BOOST_TEST(nodes[0].redis().execute({"EXISTS", last + ":__redlock__:queue"}).integer == 0);
    nodes[0].redis().execute({"DEL", last});
    BOOST_TEST(await(calls.back())->took() < 400ms);
    BOOST_TEST(own.remaining(calls.back()) > 9s);
}

BOOST_FIXTURE_TEST_CASE(waiters_sleep_through_a_recovery_and_then_go_on_at_once, crowded) {
    nodes[0].restart();
    run_for(2s);
    const std::size_t before = lock_commands();
    const std::vector<call> calls = acquire_many(own, 100);
    const call impatient = await(own.acquire("lock", {.timeout = 5s}));
    BOOST_TEST(impatient->code == errc::recovering);
    BOOST_TEST(impatient->report->recovery_left < 4s);
    BOOST_TEST(lock_commands() - before < 150U);
    BOOST_TEST_REQUIRE(run_until([&] { return own.state_of(0) == node_state::voting; }));
    run_for(3ms);
    BOOST_TEST(granted(own, calls) == calls.size());
}

BOOST_AUTO_TEST_CASE(renewals_are_not_retried_while_there_can_be_no_quorum) {
    world scene;
    client& own = scene.connected_client();
    const call held = scene.await(own.acquire("lock"));
    scene.nodes[0].frozen = scene.nodes[1].frozen = true;
    scene.run_for(4s);
    const std::size_t before = scene.lock_commands();
    scene.run_for(3s);
    BOOST_TEST(scene.lock_commands() == before);
    scene.nodes[0].frozen = false;
    scene.run_for(20s);
    BOOST_TEST(own.valid(held));
}

BOOST_FIXTURE_TEST_CASE(a_crowd_of_waiters_does_not_look_at_every_slot_each, crowded) {
    constexpr acquire_options slot{.slots = 64};
    std::vector<call> holders;
    while (holders.size() != 64)
        holders.push_back(await(own.acquire("pool", slot)));
    std::size_t replied = 0;
    own.routes[0].tamper = [&](const std::string& reply) {
        replied += reply.size();
        return reply;
    };
    std::vector<call> waiters;
    while (waiters.size() != 200)
        waiters.push_back(own.acquire("pool", slot));
    run_for(100ms);
    BOOST_TEST(replied < waiters.size() * 1000);
    for (const call& each : holders)
        own.release(each);
    run_for(100ms);
    BOOST_TEST(granted(own, waiters) == 64U);
}

BOOST_FIXTURE_TEST_CASE(the_limits_on_a_name_apply_to_its_slots, crowded) {
    for (const std::string& name : {std::string{"x:__redlock__"}, std::string(max_name_size, 'x')})
        BOOST_TEST(await(own.acquire(name, {.slots = 1}))->code == errc::invalid_option);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
