#include "unit/common.hpp"

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(node_tests, world)

BOOST_AUTO_TEST_CASE(no_call_waits_for_a_frozen_node_and_it_keeps_no_key) {
    // The first thaw finds the same connection open, and the second comes long after it was left.
    for (const time pause : {time{}, time{60s}}) {
        client& a = connected_client();
        nodes[2].frozen = true;
        for (int cycle = 0; cycle != 200; ++cycle) {
            const call held = await(a.acquire("lock" + std::to_string(cycle)));
            BOOST_TEST(held->took() + await(a.release(held))->took() == 2ms);
        }
        run_for(pause);
        nodes[2].frozen = false;
        run_for(2s);
        BOOST_TEST(a.state_of(2) == node_state::voting);
        BOOST_TEST(locks() == 0U);
    }
}

BOOST_AUTO_TEST_CASE(a_node_that_stopped_answering_gets_no_new_acquire_and_no_old_one_again) {
    client& a = connected_client();
    nodes[2].frozen = true;
    await(a.acquire("before", {.auto_renew = false}));
    run_for(500ms);
    BOOST_TEST(a.state_of(2) == node_state::unreachable);
    await(a.acquire("during", {.auto_renew = false}));
    run_for(3s);
    nodes[2].frozen = false;
    run_for(3s);
    BOOST_TEST(nodes[2].lock_commands == 1U);
    BOOST_TEST(lines_with(a, "n3:6379 is unreachable") == 1);
}

BOOST_AUTO_TEST_CASE(a_straggler_is_sent_a_bounded_backlog) {
    client& a = connected_client({.node_timeout = 1h});
    nodes[2].frozen = true;
    for (int turn = 0; turn != 40; ++turn) {
        std::vector<call> held;
        while (held.size() != 250)
            held.push_back(a.acquire(std::to_string(held.size())));
        for (const call& each : held)
            await(each);
        for (const call& each : held)
            a.release(each);
    }
    nodes[2].frozen = false;
    run_for(1s);
    BOOST_TEST(nodes[0].lock_commands > 10000U);
    BOOST_TEST(nodes[2].lock_commands < 3000U);
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_CASE(a_node_that_is_down_at_the_start_joins_by_itself) {
    nodes[2].kill();
    client& a = add_client();
    BOOST_TEST(a.valid(await(a.try_acquire("lock"))));
    run_for(60s);
    BOOST_TEST(a.routes[2].connections_made < 100U);
    BOOST_TEST(lines_with(a, "n3:6379 is unreachable") == 1);
    nodes[2].restart();
    BOOST_TEST(run_until([&] { return a.state_of(2) == node_state::voting; }, 12s));
    BOOST_TEST(nodes[2].locks() == 1U);
}

BOOST_AUTO_TEST_CASE(a_stall_of_our_own_blames_no_node) {
    for (time after = 0us; after < 5ms; after += 250us) {
        client& a = add_client();
        const call held = a.try_acquire(a.ip());
        run_for(after);
        a.paused = true;
        run_for(1s);
        a.paused = false;
        BOOST_TEST(a.valid(await(held)));
        run_for(1s);
        BOOST_TEST(lines_with(a, "unreachable") == 0);
        BOOST_TEST(a.routes[0].connections_made == 1U);
    }
}

BOOST_AUTO_TEST_CASE(a_try_survives_connections_that_break_under_it) {
    client& a = connected_client();
    for (time after = 0us; after < 2ms; after += 100us) {
        const call held = a.try_acquire("lock");
        run_for(after);
        for (server& node : nodes)
            node.break_connections();
        BOOST_TEST(a.valid(await(held)));
        BOOST_TEST(await(a.release(held))->release != release_status::not_held);
        run_for(100ms);
        BOOST_TEST(locks() == 0U);
    }
    BOOST_TEST(lines_with(a, "unreachable") == 0);
}

BOOST_AUTO_TEST_CASE(a_release_that_was_lost_with_its_connection_is_sent_again) {
    client& a = connected_client();
    const call held = await(a.acquire("lock"));
    a.release(held);
    run_for(100us);
    reset(a, 0);
    run_for(10ms);
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_CASE(a_full_node_is_not_busy_and_still_releases) {
    client& a = connected_client();
    const call held = await(a.acquire("held"));
    for (server& node : nodes)
        node.redis().config.full = true;
    for (const bool fence : {false, true}) {
        const call tried = await(a.try_acquire("lock", {.fence = fence}));
        BOOST_TEST(tried->code == errc::no_quorum);
        BOOST_TEST(mentions(tried->report->message(), "OOM"));
    }
    BOOST_TEST(await(a.release(held))->release == release_status::released);
    BOOST_TEST(connected_client({.key_prefix = "new:"}).state_of(0) == node_state::unwritable);
}

BOOST_AUTO_TEST_CASE(bad_data_gives_no_vote_and_a_growing_back_off) {
    const std::map<std::string, std::function<std::string(const std::string&)>> faults{
        {"HTTP", [](const auto&) { return "HTTP/1.1 400 Bad Request\r\n\r\n"; }},
        {"maxclients", [](const auto&) { return "-ERR max number of clients reached\r\n"; }},
        {"yes to all", [](const auto&) { return "+OK\r\n"; }},
        {"huge array", [](const auto&) { return "*2000000000\r\n"; }},
        {"huge string", [](const auto&) { return "$2000000000\r\n" + std::string(200'000, 'x'); }},
        {"spare reply",
         [](const std::string& reply) { return reply == "$-1\r\n" ? "+OK\r\n" + reply : reply; }}};
    for (const auto& [name, tamper] : faults) {
        for (const bool restart_guard : {true, false}) {
            BOOST_TEST_INFO_SCOPE(name);
            world one{1};
            client& a = one.connected_client({.restart_guard = restart_guard});
            one.await(one.connected_client().acquire("lock"));
            a.routes[0].tamper = tamper;
            BOOST_TEST(one.await(a.acquire("lock", {.timeout = 20s}))->code == errc::no_quorum);
            BOOST_TEST(a.routes[0].connections_made > 5U);
            BOOST_TEST(a.routes[0].connections_made < 40U);
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
