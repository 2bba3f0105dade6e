#include "unit/common.hpp"

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(queries_tests, world)

BOOST_AUTO_TEST_CASE(inspecting_tells_free_from_held_from_unknown) {
    client& a = connected_client();
    const auto inspect = [&] { return await(a.submit(core::inspect_command{"lock"})); };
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

BOOST_AUTO_TEST_CASE(a_broken_lock_is_lost_at_its_renewal_and_free_no_sooner_than_it_would_expire) {
    client& a = connected_client();
    client& b = add_client({.task = "operator"});
    const call held = await(a.acquire("lock", {.task = "stuck"}));
    const call told = a.wait_lost(held);
    BOOST_TEST(await(b.submit(core::break_command{"lock", {}}))->report->holder.value().task ==
               "stuck");
    BOOST_TEST(await(told)->took() < 3400ms);
    await(a.release(held));

    const holder breaker = await(a.try_acquire("lock"))->report->holder.value();
    BOOST_TEST(breaker.kind == key_kind::tombstone);
    BOOST_TEST(breaker.ip == b.ip());
    const time free_at = await(a.acquire("lock"))->completed_at.value() - held->started_at;
    BOOST_TEST(free_at >= 10s);
    BOOST_TEST(free_at < 10200ms);
}

BOOST_AUTO_TEST_CASE(a_foreign_lock_is_broken_only_by_force_and_other_data_never) {
    client& a = connected_client();
    for (server& node : nodes) {
        node.redis().execute({"SET", "lock", "theirs", "PX", "9000"});
        node.redis().execute({"SET", "data", "precious"});
    }
    BOOST_TEST(await(a.submit(core::break_command{"lock", {}}))->code == errc::busy);
    BOOST_TEST((nodes[0].value_of("lock") == "theirs"));
    BOOST_TEST(!await(a.submit(core::break_command{"lock", {.force = true}}))->code);
    BOOST_TEST(nodes[0].value_of("lock").value().starts_with("redlock/1:tombstone "));
    BOOST_TEST(await(a.submit(core::break_command{"data", {.force = true}}))->code ==
               errc::name_conflict);
    BOOST_TEST((nodes[0].value_of("data") == "precious"));
}

BOOST_AUTO_TEST_CASE(a_lock_that_sticks_after_a_step_back_is_freed_within_a_stated_time) {
    client& dead = connected_client({.ttl = 20s, .max_ttl = 20s});
    await(dead.acquire("lock"));
    kill(dead);
    for (server& node : nodes)
        node.clock.offset -= 24h;
    client& a = connected_client();
    BOOST_TEST(await(a.submit(core::break_command{"lock", {.free_within = 10s}}))->code ==
               errc::invalid_option);
    run_for(1min);
    BOOST_TEST(refused_as_busy(await(a.try_acquire("lock"))));
    BOOST_TEST(!await(a.submit(core::break_command{"lock", {.free_within = 20s}}))->code);
    const time took = await(a.acquire("lock"))->took();
    BOOST_TEST((took > 19s && took < 21s));
}

BOOST_AUTO_TEST_CASE(an_observer_hears_of_each_holder_on_a_quorum_and_of_no_other) {
    client& a = connected_client();
    client& b = connected_client();
    const auto observe = [&](std::optional<std::string> known) {
        return b.submit(core::observe_command{"lock", std::move(known)});
    };
    BOOST_TEST(!await(observe({}))->report->holder);

    const call first = observe("");
    nodes[0].redis().execute({"SET", "lock", "stray", "PX", "600000"});
    run_for(1s);
    BOOST_TEST(!first->completed_at);
    const call term = await(a.acquire("lock", {.task = "leader"}));
    BOOST_TEST(await(first)->report->holder.value().task == "leader");

    const call second = observe(first->report->holder->value);
    run_for(20s);
    BOOST_TEST(!second->completed_at);
    a.release(term);
    BOOST_TEST(!await(second)->report->holder);
}

BOOST_AUTO_TEST_CASE(readiness_comes_with_a_voting_quorum) {
    client& a = connected_client();
    const auto ready = [&](std::optional<interval> timeout) {
        return await(a.submit(core::wait_ready_command{timeout}));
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

BOOST_AUTO_TEST_CASE(a_holder_is_told_who_broke_its_lock) {
    client& a = connected_client();
    client& b = connected_client({.task = "operator"});
    const call held = await(a.acquire("lock"));
    await(b.submit(core::break_command{"lock", {}}));
    await(a.wait_lost(held));
    BOOST_TEST(mentions(held->lease->loss()->message(), "the lease is lost; broken by " + b.ip()));
    BOOST_TEST(held->lease->loss()->holder.value().task == "operator");
}

BOOST_AUTO_TEST_CASE(waiters_are_listed_in_their_order_with_when_they_came) {
    client& a = connected_client();
    await(a.acquire("lock"));
    for (const char* task : {"z", "a", "m"}) {
        connected_client().acquire("lock", {.task = task});
        run_for(2s);
    }
    const auto waiters =
        std::any_cast<std::vector<holder>>(await(a.submit(core::waiters_command{"lock"}))->found);
    BOOST_TEST_REQUIRE(waiters.size() == 3U);
    BOOST_TEST(waiters[0].task + waiters[1].task + waiters[2].task == "zam");
    BOOST_TEST(std::chrono::abs(waiters[1].acquired_at - waiters[0].acquired_at - 2s) < 20ms);
}

BOOST_AUTO_TEST_CASE(a_wait_that_contention_used_up_is_busy) {
    client& a = connected_client();
    client& b = connected_client();
    const call held = await(a.acquire("a"));
    BOOST_TEST(await(b.acquire("a", {.timeout = 1500us}))->code == errc::busy);
    const call both = b.acquire_all({"a", "b"}, {.timeout = 100ms});
    run_for(98500us);
    a.release(held);
    BOOST_TEST(await(both)->code == errc::busy);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
