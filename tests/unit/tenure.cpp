// Lingering. The turns of callers that were waiting are tested with the line.

#include "unit/common.hpp"

#include "wire/recall.hpp"

#include <set>

namespace redlock::sim {

constexpr acquire_options lingering{.linger = 1min};

/// A client that has used the lock, and keeps it.
struct idle_lock : world {
    explicit idle_lock(const acquire_options& options = lingering)
        : first{await(own.acquire("lock", options))} {
        BOOST_TEST(await(own.release(first))->release == release_status::released);
        run_for(10ms);
    }

    /// Takes the lock and releases it. Returns how long the acquire took.
    time cycle(const acquire_options& options = lingering) {
        const call held = await(own.acquire("lock", options));
        BOOST_TEST_REQUIRE(own.valid(held));
        await(own.release(held));
        return held->took();
    }

    client& own = connected_client();
    client& other = connected_client();
    call first;
};

BOOST_AUTO_TEST_SUITE(tenure_tests)

BOOST_FIXTURE_TEST_CASE(the_next_acquire_or_try_asks_no_node, idle_lock) {
    const std::size_t before = lock_commands();
    BOOST_TEST(cycle() == 0ns);
    const call tried = await(own.try_acquire("lock", lingering));
    BOOST_TEST(own.valid(tried));
    BOOST_TEST(!own.valid(first));
    BOOST_TEST(await(own.extend(first))->code == errc::lost);
    run_for(5ms);
    BOOST_TEST(lock_commands() == before);
    BOOST_TEST(refused_as_busy(await(own.try_acquire("lock", lingering))));
}

BOOST_FIXTURE_TEST_CASE(it_is_renewed_until_it_has_been_idle_for_that_long, idle_lock) {
    run_for(59s);
    BOOST_TEST(cycle() == 0ns);
    run_for(59s);
    BOOST_TEST(locks() == 3U);
    run_for(1100ms);
    BOOST_TEST(locks() == 0U);
    BOOST_TEST(own.log.size() == other.log.size());
}

BOOST_FIXTURE_TEST_CASE(a_caller_that_never_pauses_keeps_it_through_renewals, idle_lock) {
    for (const time end = now() + 12s; now() < end; run_for(400us))
        BOOST_TEST_REQUIRE(cycle() == 0ns);
}

BOOST_FIXTURE_TEST_CASE(another_clients_waiter_gets_it_at_once, idle_lock) {
    const call rival = await(other.acquire("lock"));
    BOOST_TEST(other.valid(rival));
    BOOST_TEST(rival->took() < 6ms);
    BOOST_TEST(refused_as_busy(await(own.try_acquire("lock", lingering))));
}

BOOST_FIXTURE_TEST_CASE(a_dead_clients_value_on_the_nearest_node_does_not_delay_that, idle_lock) {
    other.routes[0].latency = 100us;
    nodes[0].redis().execute(
        {"SET", "lock", "redlock/1 h 192.0.2.99 1 time a-b@1:gone task", "PX", "9000"});
    BOOST_TEST(await(other.acquire("lock"))->took() < 10ms);
}

BOOST_AUTO_TEST_CASE(another_clients_try_gets_it_in_every_shape) {
    for (const acquire_options& shape : {acquire_options{}, {.fence = true}, {.shared = true}}) {
        idle_lock scene;
        const call tried = scene.await(scene.other.try_acquire("lock", shape));
        BOOST_TEST(scene.other.valid(tried));
        BOOST_TEST(tried->took() < 10ms);
    }
}

BOOST_FIXTURE_TEST_CASE(a_try_of_one_in_use_is_soon_busy_and_ends_the_lingering, idle_lock) {
    const call held = await(own.acquire("lock", lingering));
    const call tried = await(other.try_acquire("lock"));
    BOOST_TEST(refused_as_busy(tried));
    BOOST_TEST(tried->took() < 10ms);
    BOOST_TEST(tried->report->holder.value().ip == own.ip());
    BOOST_TEST(own.valid(held));
    await(own.release(held));
    run_for(1ms);
    BOOST_TEST(locks() == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_try_gives_up_on_a_holder_that_does_not_answer, idle_lock) {
    own.paused = true;
    const call tried = await(other.try_acquire("lock"));
    BOOST_TEST(refused_as_busy(tried));
    BOOST_TEST(tried->took() < 500ms);
}

BOOST_FIXTURE_TEST_CASE(a_recall_that_comes_before_the_grant_counts, idle_lock) {
    await(other.release(await(other.acquire("lock"))));
    run_for(10ms);
    // Two nodes get the attempt late, so that the other client sees it on the first.
    own.routes[1].holds_requests = own.routes[2].holds_requests = true;
    const call late = own.try_acquire("lock", lingering);
    run_for(2ms);
    const std::string value = nodes[0].value_of("lock").value();
    nodes[0].redis().execute({"PUBLISH",
                              "__redlock__:notices:" + std::string{wire::channel_id_of(value)},
                              wire::in_use_key("lock", value)});
    run_for(2ms);
    cut_off(own, {1, 2}, false);
    await(own.release(await(late)));
    run_for(1ms);
    BOOST_TEST(locks() == 0U);
}

BOOST_FIXTURE_TEST_CASE(callers_of_its_own_client_wait_for_it_there, idle_lock) {
    const call held = await(own.acquire("lock", lingering));
    const call next = own.acquire("lock", lingering);
    BOOST_TEST(await(own.acquire("lock", {.timeout = 1s, .linger = 1min}))->code == errc::busy);
    own.release(held);
    BOOST_TEST(await(next)->lease->value() == first->lease->value());

    const call behind = own.acquire("lock", lingering);
    const call rival = other.acquire("lock");
    run_for(20ms);
    own.release(next);
    BOOST_TEST(other.valid(await(rival)));
    other.release(rival);
    BOOST_TEST(own.valid(await(behind)));
}

BOOST_AUTO_TEST_CASE(a_call_on_other_terms_gets_a_grant_of_its_own) {
    for (const acquire_options& differing : {acquire_options{},
                                             {.ttl = 5s, .linger = 1min},
                                             {.task = "other", .linger = 1min},
                                             {.fence = true, .linger = 1min},
                                             {.shared = true},
                                             {.slots = 2}}) {
        idle_lock scene;
        const call tried = scene.await(scene.own.try_acquire("lock", differing));
        BOOST_TEST_REQUIRE(scene.own.valid(tried));
        BOOST_TEST(tried->lease->value() != scene.first->lease->value());
    }
}

BOOST_AUTO_TEST_CASE(those_that_queued_behind_the_winner_do_not_wait_for_its_linger) {
    world scene;
    client& holder = scene.connected_client();
    client& own = scene.connected_client();
    const call blocking = scene.await(holder.acquire("lock"));
    const call first = own.acquire("lock", lingering);
    scene.run_for(10ms);
    const call behind = scene.connected_client().acquire("lock");
    scene.run_for(10ms);
    holder.release(blocking);
    own.release(scene.await(first));
    BOOST_TEST(scene.await(behind)->completed_at.value() - first->completed_at.value() < 4ms);
}

BOOST_FIXTURE_TEST_CASE(a_waiter_whose_recalls_are_lost_gets_it_by_the_next_renewal, idle_lock) {
    for (route& path : own.routes)
        path.loses_notices = true;
    const call rival = other.acquire("lock");
    for (const time end = now() + 3400ms; now() < end && !rival->completed_at; run_for(10ms))
        own.release(await(own.try_acquire("lock", lingering)));
    BOOST_TEST(other.valid(await(rival)));
    BOOST_TEST(rival->took() < 3400ms);
}

BOOST_AUTO_TEST_CASE(it_does_not_linger_where_channels_are_denied) {
    world scene;
    for (server& node : scene.nodes)
        node.redis().config.channels_denied = true;
    client& own = scene.connected_client();
    const call held = scene.await(own.acquire("lock", lingering));
    scene.run_for(1s);
    scene.await(own.release(held));
    BOOST_TEST(scene.locks() == 0U);
}

BOOST_AUTO_TEST_CASE(fences_rise_through_many_blocks_and_stay_below_the_next_holders) {
    const acquire_options fenced{.fence = true, .linger = 1min};
    idle_lock scene{fenced};
    std::uint64_t last = scene.first->lease->fence();
    std::set<std::string> values;
    for (int turn = 0; turn != 3000; ++turn) {
        const call held = scene.await(scene.own.acquire("lock", fenced));
        BOOST_TEST_REQUIRE(held->lease->fence() > std::exchange(last, held->lease->fence()));
        values.emplace(held->lease->value());
        scene.await(scene.own.release(held));
    }
    BOOST_TEST(values.size() == 3U);
    const words read{"HGET", "__redlock__:fences", std::to_string(wire::fence_counter("lock"))};
    BOOST_TEST(std::stoull(scene.nodes[0].redis().execute(read).text) >= last);
}

BOOST_FIXTURE_TEST_CASE(no_lease_starts_on_one_that_a_pause_has_nearly_used_up, idle_lock) {
    own.paused = true;
    run_for(9500ms);
    const call next = own.acquire("lock", lingering);
    own.paused = false;
    BOOST_TEST(own.remaining(await(next)) > 9s);
}

BOOST_FIXTURE_TEST_CASE(an_outage_ends_it_without_a_loss, idle_lock) {
    nodes[0].kill();
    nodes[1].kill();
    run_for(3500ms);
    BOOST_TEST(await(own.try_acquire("lock", lingering))->code == errc::no_quorum);
    run_for(10s);
    BOOST_TEST(lines_with(own, "lost") == 0);
}

BOOST_FIXTURE_TEST_CASE(no_lease_starts_after_a_break, idle_lock) {
    await(other.submit(core::break_command{"lock", {}}));
    run_for(2ms);
    BOOST_TEST(refused_as_busy(await(own.try_acquire("lock", lingering))));
}

BOOST_AUTO_TEST_CASE(closing_or_draining_releases_it) {
    for (const core::command& end :
         {core::command{core::close_command{}}, {core::drain_command{}}}) {
        idle_lock scene;
        BOOST_TEST(!scene.await(scene.own.submit(end))->code);
        BOOST_TEST(scene.locks() == 0U);
    }
}

BOOST_FIXTURE_TEST_CASE(a_later_lease_can_be_reentered_and_exported, idle_lock) {
    const acquire_options mine{.owner = owner{}, .linger = 1min};
    const call held = await(own.acquire("lock", mine));
    await(own.release(await(own.acquire("lock", mine))));
    BOOST_TEST(own.valid(held));
    const call adopted =
        await(other.adopt(await(own.transfer(held, key_kind::exported))->exported));
    BOOST_TEST(other.valid(adopted));
    BOOST_TEST(refused_as_busy(await(own.try_acquire("lock", mine))));
}

BOOST_AUTO_TEST_CASE(several_names_linger_together) {
    world scene;
    client& own = scene.connected_client();
    scene.await(own.release(scene.await(own.acquire_all({"a", "b"}, lingering))));
    const call again = scene.await(own.acquire_all({"b", "a"}, lingering));
    BOOST_TEST(own.valid(again));
    BOOST_TEST(again->took() == 0ns);
}

BOOST_AUTO_TEST_CASE(idle_locks_leave_room_for_calls) {
    world scene;
    client& own = scene.connected_client({.max_operations = 10});
    for (int name = 0; name != 30; ++name) {
        const call held = scene.await(own.acquire(std::to_string(name), lingering));
        BOOST_TEST_REQUIRE(own.valid(held));
        scene.await(own.release(held));
    }
}

BOOST_AUTO_TEST_CASE(a_lease_that_cannot_linger_is_refused) {
    world scene;
    client& own = scene.connected_client();
    for (const acquire_options& wrong : {acquire_options{.linger = -1s},
                                         {.linger = 1us},
                                         {.auto_renew = false, .linger = 1s},
                                         {.max_hold = 1s, .linger = 1s},
                                         {.shared = true, .linger = 1s},
                                         {.slots = 2, .linger = 1s}}) {
        const call refused = scene.await(own.acquire("lock", wrong));
        BOOST_TEST(refused->code == errc::invalid_option);
        BOOST_TEST(refused->report->detail.starts_with("linger is"));
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
