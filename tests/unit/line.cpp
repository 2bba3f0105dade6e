#include "unit/common.hpp"

#include <set>

namespace redlock::sim {

/// A client that holds the lock, and whose further calls wait for turns on its grant.
struct tenure_of_one : world {
    explicit tenure_of_one(const acquire_options& options = {}, std::size_t count = 4) {
        const call blocking = await(other.acquire("lock"));
        while (calls.size() != count)
            calls.push_back(own.acquire("lock", options));
        run_for(50ms);
        other.release(blocking);
        await(calls[0]);
    }

    /// From the release of one call until the next has the lock.
    time hand_over(std::size_t from) {
        const time before = now();
        own.release(calls.at(from));
        BOOST_TEST_REQUIRE(own.valid(await(calls.at(from + 1))));
        BOOST_TEST(!own.valid(calls[from]));
        return now() - before;
    }

    client& own = connected_client();
    client& other = connected_client();
    std::vector<call> calls;
};

BOOST_AUTO_TEST_SUITE(line_tests)

BOOST_FIXTURE_TEST_CASE(those_that_were_waiting_take_turns_with_no_round_trip, tenure_of_one) {
    run_for(2ms);
    const std::size_t before = lock_commands();
    for (std::size_t turn = 0; turn != 3; ++turn) {
        BOOST_TEST(!calls[turn + 1]->completed_at.has_value());
        BOOST_TEST(hand_over(turn) == 0ns);
    }
    run_for(1ms);
    BOOST_TEST(lock_commands() == before);
    BOOST_TEST(refused_as_busy(await(other.try_acquire("lock"))));
    run_for(1min);
    BOOST_TEST(own.valid(calls[3]));
    BOOST_TEST(await(own.release(calls[3]))->release == release_status::released);
    run_for(10ms);
    BOOST_TEST(locks() == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_caller_that_came_after_the_grant_goes_behind_another_client,
                        tenure_of_one) {
    const call rival = other.acquire("lock");
    run_for(3ms);
    const call again = own.acquire("lock");
    for (std::size_t turn = 0; turn != 3; ++turn)
        hand_over(turn);
    own.release(calls[3]);
    BOOST_TEST(other.valid(await(rival)));
    BOOST_TEST(!again->completed_at.has_value());
}

BOOST_FIXTURE_TEST_CASE(no_turn_starts_after_ten_milliseconds, tenure_of_one) {
    const call rival = other.acquire("lock");
    run_for(9ms);
    BOOST_TEST(hand_over(0) == 0ns);
    own.paused = true; // So that the release comes before its timer.
    run_for(2ms);
    own.release(calls[1]);
    own.paused = false;
    BOOST_TEST(other.valid(await(rival)));
    BOOST_TEST(!calls[2]->completed_at.has_value());
}

BOOST_FIXTURE_TEST_CASE(behind_a_long_hold_the_next_caller_joins_the_nodes_queue, tenure_of_one) {
    run_for(20ms);
    const call rival = other.acquire("lock");
    run_for(20ms);
    BOOST_TEST(hand_over(0) == 1ms);
    BOOST_TEST(!rival->completed_at.has_value());
}

BOOST_AUTO_TEST_CASE(fences_rise_through_the_turns_and_the_nodes_know_the_last) {
    tenure_of_one scene{{.fence = true}, 50};
    for (std::size_t turn = 0; turn != 49; ++turn) {
        BOOST_TEST(scene.hand_over(turn) == 0ns);
        BOOST_TEST(scene.calls[turn + 1]->lease->fence() > scene.calls[turn]->lease->fence());
    }
    const words read{"HGET", "__redlock__:fences", std::to_string(wire::fence_counter("lock"))};
    for (server& node : scene.nodes)
        BOOST_TEST(std::stoull(node.redis().execute(read).text) >= scene.calls[49]->lease->fence());
}

BOOST_AUTO_TEST_CASE(a_fence_that_takes_a_second_round_trip_also_sets_its_turns_aside) {
    world scene;
    client& own = scene.connected_client();
    client& other = scene.connected_client();
    const call blocking = scene.await(other.acquire("lock"));
    const std::array calls{own.acquire("lock", {.fence = true}),
                           own.acquire("lock", {.fence = true})};
    scene.run_for(50ms);
    const std::string field = std::to_string(wire::fence_counter("lock"));
    for (server& node : scene.nodes)
        node.redis().execute({"HSET", "__redlock__:fences", field,
                              std::to_string((wall_origin + scene.now()) / 1us)});
    other.release(blocking);
    own.release(scene.await(calls[0]));
    BOOST_TEST(scene.await(calls[1])->lease->value() == calls[0]->lease->value());
    BOOST_TEST(scene.nodes[0].redis().execute({"HGET", "__redlock__:fences", field}).text ==
               std::to_string(calls[0]->lease->fence() + 32));
}

BOOST_AUTO_TEST_CASE(a_caller_for_whom_no_fence_was_set_aside_gets_no_turn) {
    world scene;
    client& own = scene.connected_client();
    const call first = own.acquire("lock", {.fence = true});
    const call second = own.acquire("lock", {.fence = true});
    own.release(scene.await(first));
    BOOST_TEST(scene.await(second)->lease->value() != first->lease->value());
}

BOOST_AUTO_TEST_CASE(a_fenced_caller_that_came_after_the_last_poll_still_gets_its_turn) {
    world scene;
    client& own = scene.connected_client();
    client& other = scene.connected_client();
    const call blocking = scene.await(other.acquire("lock"));
    const call first = own.acquire("lock", {.fence = true});
    scene.run_for(20ms);
    const call second = own.acquire("lock", {.fence = true});
    other.release(blocking);
    own.release(scene.await(first));
    BOOST_TEST(scene.await(second)->lease->fence() == first->lease->fence() + 1);
}

BOOST_AUTO_TEST_CASE(blocks_of_fences_that_go_unused_do_not_run_away_from_the_clock) {
    world scene;
    client& own = scene.connected_client({.max_ttl = 1s});
    set_round_trip(own, 20us);
    std::vector<call> calls;
    while (calls.size() != 1500)
        calls.push_back(
            own.acquire("lock", {.task = calls.size() % 4 < 2 ? "one" : "other", .fence = true}));
    for (const call& each : calls)
        own.release(scene.await(each));
    const std::chrono::microseconds last{calls.back()->lease->fence()};
    BOOST_TEST(last - (wall_origin + scene.now()) < 20ms);
}

BOOST_AUTO_TEST_CASE(a_drain_that_frees_a_name_gives_no_turn) {
    world scene;
    client& own = scene.connected_client();
    scene.await(scene.connected_client().acquire("b"));
    const call first = scene.await(own.acquire("a"));
    own.acquire_all({"a", "b"});
    scene.run_for(20ms);
    const call behind = own.acquire("a");
    own.release(first);
    scene.run_for(3ms);
    own.submit(core::drain_command{});
    BOOST_TEST(scene.await(behind)->code == aborted());
}

BOOST_AUTO_TEST_CASE(a_caller_on_other_terms_gets_a_grant_of_its_own) {
    for (const acquire_options& differing : {acquire_options{.ttl = 5s},
                                             {.task = "other"},
                                             {.auto_renew = false},
                                             {.max_hold = 1min},
                                             {.fence = true},
                                             {.shared = true}}) {
        world scene;
        client& own = scene.connected_client();
        const std::array calls{own.acquire("lock"), own.acquire("lock"),
                               own.acquire("lock", differing), own.acquire("lock")};
        std::set<std::string_view> values;
        for (const call& each : calls) {
            values.insert(scene.await(each)->lease->value());
            own.release(each);
        }
        BOOST_TEST(values.size() == 3U);
    }
}

BOOST_FIXTURE_TEST_CASE(a_caller_that_gives_up_does_not_end_the_turns, tenure_of_one) {
    own.cancel(calls[1]);
    BOOST_TEST(await(calls[1])->code == aborted());
    calls.erase(calls.begin() + 1);
    BOOST_TEST(hand_over(0) == 0ns);
}

BOOST_FIXTURE_TEST_CASE(a_lease_that_was_lost_is_not_passed_on, tenure_of_one) {
    await(other.submit(core::break_command{"lock", {}}));
    BOOST_TEST(await(own.extend(calls[0]))->code == errc::lost);
    own.release(calls[0]);
    run_for(1s);
    BOOST_TEST(!calls[1]->completed_at.has_value());
    BOOST_TEST(own.valid(await(calls[1])));
}

BOOST_FIXTURE_TEST_CASE(an_export_ends_the_turns, tenure_of_one) {
    const call adopted =
        await(other.adopt(await(own.transfer(calls[0], key_kind::exported))->exported));
    run_for(1s);
    BOOST_TEST(other.valid(adopted));
    BOOST_TEST(!calls[1]->completed_at.has_value());
    other.release(adopted);
    BOOST_TEST(own.valid(await(calls[1])));
}

BOOST_AUTO_TEST_CASE(a_turn_waits_for_the_last_entry_of_its_owner) {
    world scene;
    client& own = scene.connected_client();
    const owner first;
    const std::array calls{own.acquire("lock", {.owner = first}),
                           own.acquire("lock", {.owner = owner{}}),
                           own.acquire("lock", {.owner = first})};
    scene.await(own.release(scene.await(calls[2])));
    BOOST_TEST(!calls[1]->completed_at.has_value());
    own.release(calls[0]);
    BOOST_TEST(scene.await(calls[1])->lease->value() == calls[0]->lease->value());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
