#include "unit/common.hpp"

#include <boost/asio/error.hpp>

#include <set>

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(acquisition_tests, world)

BOOST_AUTO_TEST_CASE(a_free_lock_takes_one_round_trip_to_the_quorum) {
    client& a = connected_client();
    a.routes[2].latency = 100ms;
    const call held = await(a.acquire("lock"));
    BOOST_TEST(held->took() == 1ms);
    BOOST_TEST(a.remaining(held) == 9897ms);
    run_for(1s);
    BOOST_TEST(locks() == 3U);
    BOOST_TEST(lock_commands() == 3U);
}

BOOST_AUTO_TEST_CASE(the_first_call_works_and_its_value_has_the_address) {
    client& a = add_client({.task = "report"});
    set_round_trip(a, 400ms);
    BOOST_TEST(a.valid(await(a.try_acquire("lock"))));
    const holder seen = wire::read_value(nodes[0].value_of("lock").value());
    BOOST_TEST(seen.ip == a.ip());
    BOOST_TEST(seen.task == "report");
}

BOOST_AUTO_TEST_CASE(only_the_side_with_a_majority_of_the_configured_nodes_wins) {
    world five{5};
    client& a = five.add_client();
    client& b = five.add_client();
    cut_off(a, {2, 3, 4});
    cut_off(b, {0, 1});
    BOOST_TEST(five.await(a.try_acquire("lock"))->code == errc::no_quorum);
    BOOST_TEST(b.valid(five.await(b.try_acquire("lock"))));
}

BOOST_AUTO_TEST_CASE(one_node_is_a_quorum) {
    world one{1};
    client& a = one.connected_client();
    BOOST_TEST(a.valid(one.await(a.try_acquire("lock"))));
    BOOST_TEST(refused_as_busy(one.await(a.try_acquire("lock"))));
}

BOOST_AUTO_TEST_CASE(a_tie_of_two_against_two_ends_promptly_and_leaves_no_key) {
    world four{4};
    client& a = four.connected_client();
    client& b = four.connected_client();
    cut_off(a, {2, 3});
    cut_off(b, {0, 1});
    for (const call& tried : {a.try_acquire("lock"), b.try_acquire("lock")}) {
        BOOST_TEST(four.await(tried)->code == errc::no_quorum);
        BOOST_TEST(tried->took() <= 500ms);
    }
    four.run_for(1ms);
    BOOST_TEST(four.locks() == 0U);
}

BOOST_AUTO_TEST_CASE(of_three_tries_that_split_the_vote_exactly_one_wins) {
    std::vector<client*> rivals;
    for (std::size_t own = 0; own != 3; ++own) {
        rivals.push_back(&connected_client());
        rivals.back()->routes[own].latency = 100us;
    }
    for (int race = 0; race != 200; ++race) {
        const std::string name = "lock" + std::to_string(race);
        const std::array tries{rivals[0]->try_acquire(name), rivals[1]->try_acquire(name),
                               rivals[2]->try_acquire(name)};
        run_for(200us);
        BOOST_TEST_REQUIRE((nodes[0].value_of(name) != nodes[1].value_of(name)));
        for (const call& tried : tries)
            await(tried);
        BOOST_TEST(std::ranges::count_if(tries, refused_as_busy) == 2);
        BOOST_TEST(std::ranges::count_if(tries, [](const call& each) { return !!each->lease; }) ==
                   1);
    }
}

BOOST_AUTO_TEST_CASE(busy_names_the_holder_and_what_each_node_said) {
    client& a = connected_client();
    client& b = connected_client();
    await(a.acquire("lock", {.task = "nightly"}));
    const call tried = await(b.try_acquire("lock"));
    BOOST_TEST_REQUIRE(refused_as_busy(tried));
    BOOST_TEST(tried->took() == 1ms);
    BOOST_TEST(tried->report->holder.value().ip == a.ip());
    BOOST_TEST(tried->report->holder.value().task == "nightly");
    BOOST_TEST(tried->report->holder.value().expires_in == 9999ms);
    BOOST_TEST(tried->report->nodes.size() == 3U);
    BOOST_TEST(tried->report->nodes[0].answer == answer::held);
}

BOOST_AUTO_TEST_CASE(a_holder_that_shows_on_a_minority_is_busy_when_seen_twice) {
    client& a = connected_client();
    nodes[0].redis().execute({"SET", "lock", "other", "NX", "PX", "9000"});
    nodes[1].kill();
    const call tried = await(a.try_acquire("lock"));
    BOOST_TEST(refused_as_busy(tried));
    BOOST_TEST(tried->took() < 10ms);
    BOOST_TEST(nodes[2].locks() == 0U);
}

BOOST_AUTO_TEST_CASE(a_key_that_is_no_lock_ends_even_a_waiting_call) {
    client& a = connected_client();
    for (server& node : nodes) {
        node.redis().execute({"SET", "text", "for ever"});
        node.redis().execute({"HSET", "hash", "field", "value"});
    }
    BOOST_TEST(mentions(await(a.acquire("text"))->report->message(), "never expires"));
    BOOST_TEST(await(a.acquire("text"))->code == errc::name_conflict);
    BOOST_TEST(await(a.try_acquire("hash"))->code == errc::name_conflict);
}

BOOST_AUTO_TEST_CASE(a_node_that_is_down_hides_no_permanent_obstacle) {
    nodes[0].kill();
    client& a = connected_client();
    for (server& node : nodes)
        node.redis().execute({"SET", "text", "for ever"});
    BOOST_TEST(await(a.acquire("text"))->code == errc::name_conflict);
    for (server& node : nodes)
        node.redis().config.replica = true;
    BOOST_TEST(await(add_client().acquire("lock"))->code == errc::misconfigured);
}

BOOST_AUTO_TEST_CASE(a_full_node_and_a_slow_one_with_a_key_that_is_no_lock_are_not_busy) {
    client& a = connected_client();
    nodes[0].redis().execute({"SET", "lock", "for ever"});
    a.routes[0].latency = 5ms;
    nodes[1].redis().config.full = true;
    BOOST_TEST(await(a.try_acquire("lock"))->code == errc::no_quorum);
}

BOOST_AUTO_TEST_CASE(one_sighting_on_a_minority_is_not_busy_at_the_timeout) {
    nodes[0].redis().execute({"SET", "lock", "other", "NX", "PX", "9000"});
    nodes[1].kill();
    BOOST_TEST(await(connected_client().try_acquire("lock", {.timeout = 2100us}))->code ==
               errc::timed_out);
}

BOOST_AUTO_TEST_CASE(a_ten_hour_ttl_does_not_lengthen_the_node_timeout) {
    client& a = connected_client({.max_ttl = 10h, .restart_guard = false});
    nodes[0].frozen = nodes[1].frozen = true;
    const call tried = await(a.try_acquire("lock", {.ttl = 10h}));
    BOOST_TEST(tried->code == errc::no_quorum);
    BOOST_TEST(tried->took() <= 500ms);
    BOOST_TEST(tried->report->nodes[0].answer == answer::timed_out);
    BOOST_TEST(tried->report->nodes[2].answer == answer::granted);
}

BOOST_AUTO_TEST_CASE(the_timeout_bounds_the_call_and_the_error_says_what_stood_in_the_way) {
    client& a = connected_client();
    await(connected_client().acquire("lock"));
    const auto waited_for = [&](time timeout) {
        const call waited = await(a.acquire("lock", {.timeout = timeout}));
        BOOST_TEST(waited->took() == timeout);
        return waited->code;
    };
    BOOST_TEST(waited_for(300ms) == errc::busy);
    for (server& node : nodes)
        node.frozen = true;
    BOOST_TEST(waited_for(300ms) == errc::timed_out);
    BOOST_TEST(waited_for(2s) == errc::no_quorum);
}

BOOST_AUTO_TEST_CASE(time_spent_waiting_is_not_taken_from_the_lease) {
    client& a = connected_client();
    await(connected_client().acquire("lock", {.ttl = 3s, .auto_renew = false}));
    const call held = await(a.acquire("lock", {.ttl = 1s}));
    BOOST_TEST(held->took() > 2990ms);
    BOOST_TEST(held->took() < 3110ms);
    BOOST_TEST(a.remaining(held) == 987ms);
}

BOOST_AUTO_TEST_CASE(time_spent_on_replies_is_taken_from_the_lease) {
    client& a = connected_client();
    set_round_trip(a, 400ms);
    BOOST_TEST(a.remaining(await(a.acquire("lock", {.ttl = 1s}))) == 588ms);
}

BOOST_AUTO_TEST_CASE(a_quorum_after_the_validity_is_too_slow_and_unlocked) {
    client& a = connected_client({.node_timeout = 2s});
    set_round_trip(a, 1200ms);
    BOOST_TEST(await(a.try_acquire("lock", {.ttl = 1s}))->code == errc::too_slow);
    run_for(601ms);
    BOOST_TEST(lock_commands() == 9U); // The try, its inspection and its release.
    BOOST_TEST(await(a.acquire("lock", {.ttl = 1s}))->code == errc::too_slow);
}

BOOST_AUTO_TEST_CASE(a_waiting_call_outlasts_an_outage_and_a_pause) {
    client& a = connected_client();
    for (server& node : nodes)
        node.kill();
    const call held = a.acquire("lock");
    run_for(5s);
    for (server& node : nodes)
        node.restart();
    BOOST_TEST(a.valid(await(held)));

    const call interrupted = a.acquire("other");
    run_for(100us);
    a.paused = true;
    run_for(10min);
    a.paused = false;
    BOOST_TEST(a.valid(await(interrupted)));
    BOOST_TEST(interrupted->took() < 10min + 1s);
}

BOOST_AUTO_TEST_CASE(a_cancellation_at_any_instant_completes_once_and_frees_the_lock) {
    client& a = connected_client();
    client& b = connected_client();
    a.routes[1].latency = 2ms;
    a.routes[2].latency = 4ms;
    std::set<bool> outcomes;
    for (time delay = 0us; delay < 10ms; delay += 250us) {
        const call cancelled = a.acquire("lock", {.fence = delay % 500us == 0us});
        const call bystander = a.acquire("other");
        if (delay != 0us)
            run_for(delay);
        a.cancel(cancelled);
        outcomes.insert(await(cancelled)->code == boost::asio::error::operation_aborted);
        BOOST_TEST(a.valid(await(bystander)));
        a.release(bystander);
        if (cancelled->lease)
            a.release(cancelled);

        const call next = await(b.acquire("lock"));
        BOOST_TEST(next->took() < 30ms);
        b.release(next);
        run_for(20ms);
        BOOST_TEST(locks() == 0U);
    }
    BOOST_TEST(outcomes.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_late_reply_is_not_credited_to_another_call) {
    client& a = connected_client();
    await(connected_client().acquire("taken"));
    for (route& path : a.routes)
        path.holds_replies = true;
    BOOST_TEST(await(a.acquire("free", {.timeout = 10ms}))->code == errc::timed_out);
    const call tried = a.try_acquire("taken");
    run_for(10ms);
    for (route& path : a.routes)
        path.holds_replies = false;
    BOOST_TEST(refused_as_busy(await(tried)));
}

BOOST_AUTO_TEST_CASE(a_try_that_meets_a_split_vote_comes_back_with_another_value) {
    client& a = connected_client();
    nodes[0].redis().execute({"SET", "lock", "one", "PX", "2000"});
    nodes[1].redis().execute({"SET", "lock", "other", "PX", "2000"});
    const call tried = a.try_acquire("lock");
    std::set<std::string> values;
    run_until([&] {
        if (const auto value = nodes[2].value_of("lock"))
            values.insert(value->substr(value->find("Z ")));
        return tried->completed_at.has_value();
    });
    BOOST_TEST(values.size() == 2U);
}

BOOST_AUTO_TEST_CASE(every_attempt_has_a_value_of_its_own) {
    client& a = connected_client();
    nodes[0].redis().execute({"SET", "lock", "other", "NX", "PX", "2000"});
    nodes[1].redis().execute({"SET", "lock", "other", "NX", "PX", "2000"});
    const call waiting = a.acquire("lock");
    std::set<std::string> values;
    std::string value;
    for (int attempt = 0; attempt != 5; ++attempt) {
        run_until([&] { return nodes[2].value_of("lock").value_or(value) != value; }, 500ms);
        value = nodes[2].value_of("lock").value();
        values.insert(value.substr(value.find("Z "))); // Without the time, which differs anyway.
    }
    BOOST_TEST(values.size() == 5U);
}

BOOST_AUTO_TEST_CASE(a_refused_try_takes_one_round_trip_unless_tries_have_long_succeeded) {
    world scene;
    client& own = scene.connected_client();
    scene.await(scene.connected_client().acquire("lock"));
    BOOST_TEST(scene.await(own.try_acquire("lock"))->took() == 1ms);
    for (int name = 0; name != 16; ++name)
        scene.await(own.try_acquire(std::to_string(name)));
    BOOST_TEST(scene.await(own.try_acquire("lock"))->took() == 2ms);
    const call refused = scene.await(own.try_acquire("lock"));
    BOOST_TEST(refused->took() == 1ms);
    BOOST_TEST(refused_as_busy(refused));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
