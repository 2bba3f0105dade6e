#include "unit/held_lock.hpp"

namespace redlock::sim {

BOOST_FIXTURE_TEST_SUITE(queue_place_tests, held_lock)

BOOST_AUTO_TEST_CASE(waiters_get_the_lock_in_their_order_in_one_round_trip_whatever_their_clocks) {
    std::vector<std::pair<client*, call>> waiters;
    for (int place = 0; place != 6; ++place) {
        client& next = connected_client();
        next.wall_step = -1h * place;
        waiters.emplace_back(&next, next.acquire("lock"));
        run_for(5ms);
    }
    run_for(5s);
    BOOST_TEST(hand_off_to(waiters[0].second) == 1ms);
    const call again = a.acquire("lock");
    run_for(10ms);
    waiters.emplace_back(&a, again);
    for (std::size_t place = 1; place != waiters.size(); ++place) {
        waiters[place - 1].first->release(waiters[place - 1].second);
        run_for(1ms);
        BOOST_TEST_REQUIRE(waiters[place].first->valid(waiters[place].second));
    }
    BOOST_TEST(queue_keys() == 0U);
}

BOOST_AUTO_TEST_CASE(a_holder_that_reacquires_in_the_same_batch_goes_to_the_back) {
    const auto [b, waiting] = waiter();
    a.release(held);
    const call again = a.acquire("lock");
    BOOST_TEST(b->valid(await(waiting)));
    run_for(1s);
    BOOST_TEST(!again->completed_at);
}

BOOST_AUTO_TEST_CASE(a_client_that_has_just_had_to_wait_goes_straight_to_the_queue) {
    client& b = connected_client();
    const call first = b.acquire("lock");
    after(400us, [&] { a.release(held); });
    BOOST_TEST(await(first)->took() == 2ms);
    await(b.release(first));
    held = await(a.acquire("lock"));
    const call second = b.acquire("lock");
    after(400us, [&] { a.release(held); });
    BOOST_TEST(await(second)->took() == 1400us);
}

BOOST_AUTO_TEST_CASE(a_short_grant_grows_to_the_ttl_and_one_that_nothing_renews_starts_whole) {
    const auto [b, renewing] = waiter();
    const auto [c, fixed] = waiter({.auto_renew = false});
    const auto [d, fenced] = waiter({.fence = true});
    hand_off_to(renewing);
    BOOST_TEST(b->remaining(renewing) > 1900ms);
    BOOST_TEST(b->remaining(renewing) <= 2s);
    run_for(25ms);
    BOOST_TEST(b->remaining(renewing) > 9800ms);
    b->release(renewing);
    BOOST_TEST(c->remaining(await(fixed)) > 9800ms);
    c->release(fixed);
    run_for(25ms);
    BOOST_TEST(d->remaining(fenced) > 9800ms);
    BOOST_TEST(fenced->lease->fence() != 0U);
}

BOOST_AUTO_TEST_CASE(a_grant_counts_from_its_request_however_late_the_notice_is_read) {
    const auto [b, waiting] = waiter();
    b->paused = true;
    a.release(held);
    run_for(100ms);
    const call taken = await(a.acquire("lock"));
    b->paused = false;
    run_for(1s);
    BOOST_TEST(a.valid(taken));
    BOOST_TEST(!waiting->completed_at);
}

BOOST_AUTO_TEST_CASE(killed_waiters_cost_nothing_and_no_queue_outlives_them) {
    for (int count = 0; count != 5; ++count)
        kill(*waiter().first);
    const auto [b, waiting] = waiter();
    BOOST_TEST(hand_off_to(waiting) == 1ms);
    kill(*waiter().first);
    run_for(1001ms);
    BOOST_TEST(queue_keys() == 0U);
}

BOOST_AUTO_TEST_CASE(the_dead_do_not_pile_up_between_waiters_that_live) {
    waiter();
    for (int count = 0; count != 10; ++count)
        kill(*waiter().first);
    waiter();
    run_for(30s);
    BOOST_TEST(nodes[0].redis().execute({"ZCARD", "lock:__redlock__:queue"}).integer == 2);
}

BOOST_AUTO_TEST_CASE(frozen_waiters_together_cost_two_seconds) {
    for (int count = 0; count != 5; ++count)
        waiter().first->paused = true;
    BOOST_TEST(hand_off_to(waiter().second) < 2010ms);
}

BOOST_AUTO_TEST_CASE(a_cancelled_waiter_leaves_at_once_even_as_it_is_granted) {
    const auto [b, first] = waiter();
    b->cancel(first);
    run_for(1ms);
    BOOST_TEST(queue_keys() == 0U);

    const auto [c, second] = waiter();
    const auto [d, third] = waiter();
    after(700us, [&, who = c, pending = second] { who->cancel(pending); });
    BOOST_TEST(hand_off_to(third) < 2ms);
}

BOOST_AUTO_TEST_CASE(a_dead_holders_lock_goes_to_the_first_waiter_as_it_expires) {
    kill(a);
    const auto [b, first] = waiter();
    const auto [c, second] = waiter();
    BOOST_TEST(await(first)->completed_at.value() - held->started_at < 10005ms);
    BOOST_TEST(!second->completed_at);
}

BOOST_AUTO_TEST_CASE(another_librarys_release_is_noticed_promptly) {
    for (server& node : nodes)
        node.redis().execute({"SET", "lock", "theirs", "PX", "60000"});
    const auto [b, waiting] = waiter();
    run_for(3s);
    for (server& node : nodes)
        node.redis().execute({"DEL", "lock"});
    BOOST_TEST(hand_off_to(waiting) < 25ms);
}

BOOST_AUTO_TEST_CASE(lost_notices_cost_a_quarter_of_a_second) {
    const auto [b, waiting] = waiter();
    for (route& path : b->routes)
        path.loses_notices = true;
    BOOST_TEST(hand_off_to(waiting) < 252ms);
}

BOOST_AUTO_TEST_CASE(a_short_grant_whose_notice_is_lost_is_found_before_it_expires) {
    const auto [b, waiting] = waiter({.ttl = 60ms});
    for (route& path : b->routes)
        path.loses_notices = true;
    BOOST_TEST(hand_off_to(waiting) < 50ms);
}

BOOST_AUTO_TEST_CASE(a_waiter_whose_subscriptions_are_killed_keeps_its_place) {
    const auto [b, first] = waiter();
    const auto [c, second] = waiter();
    for (const std::size_t link : {3U, 4U, 5U})
        reset(*b, link);
    run_for(10ms);
    BOOST_TEST(hand_off_to(first) == 1ms);
}

BOOST_AUTO_TEST_CASE(without_channels_waiters_poll_and_keep_their_order) {
    for (server& node : nodes)
        node.redis().config.channels_denied = true;
    const auto [b, first] = waiter();
    const auto [c, second] = waiter();
    run_for(70s);
    BOOST_TEST(hand_off_to(first) < 25ms);
    BOOST_TEST(!second->completed_at);
    BOOST_TEST(lines_with(*b, "denies channels") == 3);
}

BOOST_AUTO_TEST_CASE(waiters_that_each_have_a_minority_yield_and_the_earliest_wins) {
    const auto [b, first] = waiter();
    const auto [c, second] = waiter();
    nodes[2].kill();
    const std::string head = nodes[1]
                                 .redis()
                                 .execute({"ZRANGE", "lock:__redlock__:queue", "0", "0"})
                                 .elements.at(0)
                                 .text;
    nodes[1].redis().execute({"ZREM", "lock:__redlock__:queue", head});
    BOOST_TEST(hand_off_to(first) < 40ms);
    BOOST_TEST(!second->completed_at);
}

BOOST_AUTO_TEST_CASE(a_waiter_without_a_quorum_lets_others_pass_and_keeps_its_ticket) {
    const auto [cut, first] = waiter();
    const auto [b, second] = waiter();
    const auto [c, third] = waiter();
    nodes[2].kill();
    cut_off(*cut, {1});
    BOOST_TEST(hand_off_to(second) < 2500ms);
    cut_off(*cut, {1}, false);
    run_for(2s);
    b->release(second);
    BOOST_TEST(cut->valid(await(first)));
}

BOOST_AUTO_TEST_CASE(a_waiter_that_dies_with_a_restarted_node_does_not_defeat_the_repair) {
    const auto [b, first] = waiter();
    const auto [c, second] = waiter();
    nodes[2].restart();
    run_for(1s);
    kill(*b);
    run_for(13s);
    for (int look = 0; look != 100; ++look, run_for(300ms))
        BOOST_TEST_REQUIRE((nodes[2].value_of("lock") == held->lease->value()));
}

BOOST_AUTO_TEST_CASE(a_grant_that_was_yielded_never_counts_again) {
    const auto [b, waiting] = waiter();
    // Node 1 grants and B yields, with its new entry lost. Only then does node 0 grant.
    a.paused = true;
    nodes[1].redis().execute({"DEL", "lock"});
    run_until([&] { return nodes[1].value_of("lock").has_value(); });
    run_for(1ms);
    b->routes[1].holds_requests = true;
    run_for(20ms);
    nodes[1].redis().execute({"SET", "lock", "other", "PX", "60000"});
    b->routes[1].holds_requests = false;
    nodes[0].redis().execute({"DEL", "lock"});
    run_for(1s);
    BOOST_TEST(!waiting->completed_at);
}

BOOST_AUTO_TEST_CASE(a_notice_that_comes_after_its_value_was_yielded_does_not_count) {
    const auto [b, waiting] = waiter();
    const auto [c, behind] = waiter();
    std::string late_notice;
    b->routes[0].tamper = [&](const std::string& reply) {
        if (reply.find("message") != std::string::npos)
            late_notice = reply;
        if (reply.find("subscribe") != std::string::npos)
            return reply + std::exchange(late_notice, {});
        return reply == late_notice ? std::string{} : reply;
    };
    a.paused = true;
    nodes[0].redis().execute({"DEL", "lock"});
    c->cancel(behind);
    BOOST_TEST_REQUIRE(run_until([&] { return !late_notice.empty(); }));
    nodes[0].redis().execute({"SET", "lock", "other", "PX", "60000"});
    nodes[1].redis().execute({"DEL", "lock"});
    BOOST_TEST_REQUIRE(run_until([&] { return late_notice.empty(); }));
    run_for(500ms);
    BOOST_TEST(!waiting->completed_at);
}

BOOST_AUTO_TEST_CASE(many_releases_at_once_hand_on_although_their_client_knew_of_no_waiter) {
    std::vector<call> others;
    while (others.size() != 20)
        others.push_back(await(a.acquire(std::to_string(others.size()))));
    const auto [b, waiting] = waiter();
    for (const call& each : others)
        a.release(each);
    a.release(held);
    run_for(2ms);
    BOOST_TEST(b->valid(waiting));
}

BOOST_AUTO_TEST_CASE(a_holder_keeps_its_lock_through_a_rolling_restart_with_waiters_queued) {
    const auto [b, first] = waiter();
    const auto [c, second] = waiter();
    for (server& node : nodes) {
        node.restart();
        run_for(14s);
    }
    BOOST_TEST(a.valid(held));
    BOOST_TEST(hand_off_to(first) == 1ms);
}

BOOST_AUTO_TEST_CASE(ten_thousand_waiters_cost_the_nodes_what_one_does_and_finish_in_order) {
    client& b = connected_client();
    std::vector<call> calls;
    std::vector<std::size_t> order;
    while (calls.size() != 10'000) {
        calls.push_back(b.acquire("lock"));
        calls.back()->then = [&, place = calls.size() - 1](const call_record& ended) {
            if (ended.lease) {
                order.push_back(place);
                b.release(calls[place]);
            }
        };
    }
    const std::size_t before = lock_commands();
    run_for(5s);
    for (std::size_t place = 1; place < calls.size(); place += 2)
        b.cancel(calls[place]);
    run_for(5s);
    BOOST_TEST(lock_commands() - before < 3U * 60);

    a.release(held);
    run_for(5001ms);
    BOOST_TEST(order.size() == 5000U);
    BOOST_TEST(std::ranges::is_sorted(order));
}

BOOST_AUTO_TEST_CASE(a_busy_client_does_not_starve_another) {
    client& b = connected_client();
    std::size_t turns = 0;
    std::function<void()> take_turn = [&] {
        const call next = b.acquire("lock");
        next->then = [&, weak = std::weak_ptr{next}](const call_record&) {
            ++turns;
            b.release(weak.lock());
            take_turn();
        };
    };
    for (int caller = 0; caller != 50; ++caller)
        take_turn();
    a.release(held);
    run_for(100ms);
    const std::size_t before = turns;
    await(a.acquire("lock"));
    BOOST_TEST(turns - before <= 50U); // One tenure.
}

BOOST_AUTO_TEST_CASE(a_waiter_behind_others_in_its_client_is_told_who_holds_the_lock) {
    const auto [b, first] = waiter();
    const call second = await(b->acquire("lock", {.timeout = 50ms}));
    BOOST_TEST(second->code == errc::busy);
    BOOST_TEST(second->report->holder.value().ip == a.ip());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
