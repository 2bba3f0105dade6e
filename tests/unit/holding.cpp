#include "unit/common.hpp"

#include <boost/asio/error.hpp>

namespace redlock::sim {

struct holder_of_a_lock : world {
    client& a = connected_client();
    client& b = connected_client();
    call held = await(a.acquire("lock"));
};

BOOST_FIXTURE_TEST_SUITE(holding_tests, holder_of_a_lock)

BOOST_AUTO_TEST_CASE(a_lease_renews_itself_every_third_of_its_ttl) {
    BOOST_TEST(!run_until([&] { return a.remaining(held) < 6500ms; }, 61s));
    BOOST_TEST(nodes[0].lock_commands == 1U + 18U);
}

BOOST_AUTO_TEST_CASE(without_auto_renew_a_lease_lasts_as_long_as_it_is_extended) {
    const call manual = await(a.acquire("manual", {.ttl = 1s, .auto_renew = false}));
    const call lost = a.wait_lost(manual);
    run_for(900ms);
    BOOST_TEST(!await(a.extend(manual, 5s))->code);
    BOOST_TEST(a.remaining(manual) == 4947ms);
    BOOST_TEST(await(a.extend(manual, 11s))->code == errc::invalid_option);
    BOOST_TEST(await(lost)->took() > 5800ms);
    BOOST_TEST(await(a.extend(manual))->code == errc::lost);
}

BOOST_AUTO_TEST_CASE(a_short_extension_shortens_nothing) {
    BOOST_TEST(!await(a.extend(held, 100ms))->code);
    BOOST_TEST(a.remaining(held) == 9896ms);
    BOOST_TEST(nodes[0].redis().execute({"PTTL", "lock"}).integer > 9990);
    run_for(30s);
    BOOST_TEST(a.valid(held));
}

BOOST_AUTO_TEST_CASE(max_hold_ends_a_lease_and_frees_its_lock) {
    for (const time max_hold : {time{2s}, time{25s}}) {
        const std::string name = std::to_string(max_hold.count());
        const call limited = await(a.acquire(name, {.max_hold = max_hold}));
        const call lost = a.wait_lost(limited);
        BOOST_TEST(await(b.acquire(name))->took() < max_hold + 300ms);
        BOOST_TEST(lost->took() > max_hold - 20ms);
        BOOST_TEST(lost->took() < max_hold);
        BOOST_TEST(mentions(limited->lease->loss()->message(), "max_hold"));
    }
}

BOOST_AUTO_TEST_CASE(a_holder_that_was_paused_past_its_lease_can_do_no_harm) {
    const call first = await(a.acquire("fenced", {.fence = true}));
    a.paused = true;
    const call second = await(b.acquire("fenced", {.fence = true}));
    BOOST_TEST(!a.valid(first));
    a.paused = false;
    BOOST_TEST(await(a.extend(first))->code == errc::lost);
    BOOST_TEST(await(a.release(first))->release == release_status::not_held);
    run_for(10ms);
    BOOST_TEST(second->lease->fence() > first->lease->fence());
    for (server& node : nodes)
        BOOST_TEST((node.value_of("fenced") == second->lease->value()));
}

BOOST_AUTO_TEST_CASE(a_key_deleted_on_a_majority_is_lost_at_the_next_renewal_and_stays_deleted) {
    nodes[0].redis().execute({"DEL", "lock"});
    nodes[1].redis().execute({"DEL", "lock"});
    BOOST_TEST(await(a.wait_lost(held))->took() < 3340ms);
    BOOST_TEST(!a.valid(held));
    BOOST_TEST(held->lease->loss()->nodes[0].answer == answer::absent);
    run_for(1s);
    BOOST_TEST(nodes[0].locks() + nodes[1].locks() == 0U);
}

BOOST_AUTO_TEST_CASE(a_renewal_repairs_a_node_that_answers_after_the_quorum) {
    a.routes[2].latency = 50ms;
    nodes[2].redis().execute({"DEL", "lock"});
    run_for(3500ms);
    BOOST_TEST((nodes[2].value_of("lock") == held->lease->value()));
}

BOOST_AUTO_TEST_CASE(a_repair_gets_through_between_the_attempts_of_many_waiters) {
    for (int waiter = 0; waiter != 100; ++waiter)
        b.acquire("lock");
    for (int loss = 0; loss != 5; ++loss) {
        nodes[0].redis().execute({"DEL", "lock"});
        BOOST_TEST(
            run_until([&] { return nodes[0].value_of("lock") == held->lease->value(); }, 6s));
        run_for(1s);
    }
}

BOOST_AUTO_TEST_CASE(a_very_short_max_hold_still_gives_a_lease) {
    BOOST_TEST(await(a.wait_lost(await(a.acquire("brief", {.max_hold = 10ms}))))->took() > 8ms);
}

BOOST_AUTO_TEST_CASE(the_pending_calls_of_one_lease_are_bounded) {
    for (int wait = 0; wait != 1024; ++wait)
        a.wait_lost(held);
    BOOST_TEST(await(a.wait_lost(held))->code == errc::overloaded);
    BOOST_TEST(await(a.extend(held))->code == errc::overloaded);
    BOOST_TEST(!run_until([&] { return !a.valid(held); }, 20s));
}

BOOST_AUTO_TEST_CASE(a_lease_survives_a_rolling_restart) {
    for (server& node : nodes) {
        node.restart();
        BOOST_TEST(!run_until([&] { return !a.valid(held); }, 10102ms + 3334ms));
    }
    BOOST_TEST(refused_as_busy(await(b.try_acquire("lock"))));
}

BOOST_AUTO_TEST_CASE(a_lease_survives_a_second_without_nodes_across_its_renewal) {
    const call brief = await(a.acquire("brief", {.ttl = 6s}));
    run_for(1500ms);
    cut_off(a, {0, 1, 2});
    for (server& node : nodes)
        node.break_connections();
    run_for(1s);
    cut_off(a, {0, 1, 2}, false);
    BOOST_TEST(!run_until([&] { return !a.valid(brief); }, 20s));
}

BOOST_AUTO_TEST_CASE(a_holder_that_is_cut_off_is_told_once_before_anyone_else_acquires) {
    const time validity_end = now() + a.remaining(held);
    cut_off(a, {0, 1, 2});
    const call lost = a.wait_lost(held);
    const call taken = await(b.acquire("lock"));
    BOOST_TEST(lost->completed_at.value() <= validity_end);
    BOOST_TEST(validity_end < taken->completed_at.value());
    cut_off(a, {0, 1, 2}, false);
    run_for(30s);
    BOOST_TEST(!a.valid(held));
    BOOST_TEST(lines_with(a, "the lease is lost") == 1);
}

BOOST_AUTO_TEST_CASE(a_renewal_confirmed_after_the_validity_revives_nothing) {
    run_until([&] { return nodes[2].lock_commands == 2; });
    a.paused = true;
    run_for(7s);
    a.paused = false;
    run_for(10ms);
    BOOST_TEST(locks() == 3U);
    BOOST_TEST(!a.valid(held));
}

BOOST_AUTO_TEST_CASE(a_lease_that_was_seen_to_be_invalid_cannot_be_extended) {
    const core::time_point end{now() + a.remaining(held)};
    BOOST_TEST(held->lease->remaining(end) == 0s);
    BOOST_TEST(!held->lease->extend(end, end + 10s));
}

BOOST_AUTO_TEST_CASE(a_release_in_the_middle_of_a_renewal_leaves_no_key_and_no_traffic) {
    await(a.release(held));
    for (time offset = 0us; offset != 3ms; offset += 250us) {
        const call lease = await(a.acquire("lock"));
        nodes[2].redis().execute({"DEL", "lock"});
        const call extension = a.extend(lease);
        run_for(offset);
        BOOST_TEST(await(a.release(lease))->release == release_status::released);
        BOOST_TEST(extension->completed_at.has_value());
        run_for(5ms);
        BOOST_TEST(locks() == 0U);
    }
    const std::size_t commands = lock_commands();
    run_for(30s);
    BOOST_TEST(lock_commands() == commands);
}

BOOST_AUTO_TEST_CASE(released_not_held_and_unconfirmed_are_told_apart) {
    const call first = a.release(held);
    const call second = a.release(held);
    BOOST_TEST(await(first)->release == release_status::released);
    BOOST_TEST(await(second)->release == release_status::not_held);

    const call expired = await(a.acquire("lock", {.ttl = 1s, .auto_renew = false}));
    run_for(2s);
    BOOST_TEST(await(a.release(expired))->release == release_status::not_held);

    const call stuck = await(a.acquire("lock"));
    nodes[0].frozen = nodes[1].frozen = true;
    BOOST_TEST(await(a.release(stuck))->release == release_status::unconfirmed);
}

BOOST_AUTO_TEST_CASE(a_release_leaves_a_key_that_another_value_has_taken) {
    for (server& node : nodes)
        node.redis().execute({"SET", "lock", "other"});
    const call neighbour = await(a.acquire("neighbour"));
    const call mine = a.release(neighbour);
    BOOST_TEST(await(a.release(held))->release == release_status::not_held);
    BOOST_TEST(await(mine)->release == release_status::released);
    run_for(1ms);
    BOOST_TEST(locks() == 3U);
}

BOOST_AUTO_TEST_CASE(cancelling_a_wait_on_a_lease_leaves_the_lease_alone) {
    for (const call& waiting : {a.wait_lost(held), a.extend(held)}) {
        a.cancel(waiting, held);
        waiting->then = [](const call_record& ended) {
            BOOST_TEST(ended.code == boost::asio::error::operation_aborted);
        };
    }
    const call watcher = a.wait_lost(held);
    a.cancel(held);
    run_for(20s);
    BOOST_TEST(a.pending_calls() == 1U);
    BOOST_TEST(a.valid(held));

    const call released = a.release(held);
    a.cancel(released, held);
    BOOST_TEST(await(released)->code == boost::asio::error::operation_aborted);
    BOOST_TEST(watcher->code == boost::asio::error::operation_aborted);
    run_for(1ms);
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
