#include "integration/common.hpp"

namespace redlock::integration {

/// A holds on n1 and n2 alone, and can no longer renew or repair.
struct bare_majority : live_nodes {
    explicit bare_majority(support::redis_server::clock kind = {}) : live_nodes{3, {}, kind} {}

    void hold() {
        proxies[2].requests(flow::swallow);
        held = acquire(a, "lock", {.auto_renew = false});
        BOOST_TEST_REQUIRE(held.valid());
    }

    void hold_and_be_evicted() {
        nodes[1].command({"CONFIG", "SET", "maxmemory", "1gb"},
                         {{"CONFIG", "SET", "maxmemory-policy", "volatile-ttl"}});
        // Rather than wait for a health check to see the policy.
        b = connect(guarded_options(addresses));
        hold();
        // The harder case is an eviction that spares the marker, so that gets no expiry meanwhile.
        const std::string marker = "__redlock__:marker";
        const std::string expiry = nodes[1].command({"EVAL", R"(local time = redis.call('TIME')
                        local left = redis.call('PTTL', KEYS[1])
                        redis.call('PERSIST', KEYS[1])
                        return time[1] * 1000 + math.floor(time[2] / 1000) + left)",
                                                     "1", marker});
        nodes[1].command({"PEXPIREAT", marker, expiry}, {{"CONFIG", "SET", "maxmemory", "1"},
                                                         {"GET", "lock"},
                                                         {"CONFIG", "SET", "maxmemory", "1gb"}});
        BOOST_TEST_REQUIRE(nodes[1].command({"EXISTS", "lock"}) == "0");
    }

    void check_that_b_waits_for_a() {
        client newcomer{thread, guarded_options(addresses)};
        std::future<lease> first = start_acquire(newcomer, "lock");
        std::future<lease> second = start_acquire(b, "lock");
        const auto ready = [](std::future<lease>& one) {
            return one.wait_for(0s) == std::future_status::ready;
        };
        BOOST_TEST_REQUIRE(wait_until([&] { return ready(first) || ready(second); }));
        BOOST_TEST(!held.valid());
        BOOST_TEST((ready(first) ? first : second).get().valid());
    }

    words addresses = nodes.addresses(); ///< For B and newcomers.
    client a = connect(guarded_options(through_proxies()));
    client b = connect(guarded_options());
    lease held;
};

BOOST_AUTO_TEST_SUITE(restart_guard_tests)

BOOST_FIXTURE_TEST_CASE(a_node_that_restarts_empty_gives_no_second_holder, bare_majority) {
    hold();
    nodes[1].restart();
    check_that_b_waits_for_a();
}

BOOST_FIXTURE_TEST_CASE(nor_does_one_that_restarts_from_a_snapshot, bare_majority) {
    BOOST_TEST_REQUIRE(nodes[1].command({"SAVE"}) == "OK");
    hold();
    nodes[1].restart();
    check_that_b_waits_for_a();
}

BOOST_FIXTURE_TEST_CASE(nor_does_one_that_is_flushed_and_hides_it, bare_majority) {
    hold();
    nodes[1].command({"CONFIG", "RESETSTAT"}, {{"FLUSHDB"}});
    check_that_b_waits_for_a();
}

BOOST_FIXTURE_TEST_CASE(nor_does_one_that_evicts, bare_majority) {
    hold_and_be_evicted();
    check_that_b_waits_for_a();
}

BOOST_FIXTURE_TEST_CASE(nor_does_one_that_evicts_and_hides_it, bare_majority) {
    hold_and_be_evicted();
    nodes[1].command({"CONFIG", "RESETSTAT"});
    check_that_b_waits_for_a();
}

BOOST_FIXTURE_TEST_CASE(nor_does_one_that_evicts_and_denies_info_to_scripts, bare_majority) {
    addresses = through_proxies();
    for (std::size_t node = 3; node != 6; ++node)
        proxies[node].rewrite_requests("pcall('INFO'", "pcall('NONE'");
    hold_and_be_evicted();
    BOOST_TEST(log_lines_with("allow INFO") == 0);
    check_that_b_waits_for_a();
}

BOOST_FIXTURE_TEST_CASE(nor_do_nodes_whose_keys_a_script_has_deleted, bare_majority) {
    hold();
    for (support::fault_proxy& route : proxies)
        route.requests(flow::swallow);
    b.async_close(asio::use_future).get();
    on_all({"EVAL", "return redis.call('DEL', unpack(redis.call('KEYS', '*')))", "0"});
    b = client{thread, guarded_options()};
    check_that_b_waits_for_a();
}

BOOST_FIXTURE_TEST_CASE(nor_does_a_running_spare_at_a_nodes_address, bare_majority) {
    const support::redis_server spare;
    connect(guarded_options({spare.address()})).async_close(asio::use_future).get();
    hold();
    addresses[1] = spare.address();
    b = client{thread, guarded_options(addresses)};
    check_that_b_waits_for_a();
}

BOOST_AUTO_TEST_CASE(nor_does_one_whose_clock_steps_forward) {
    bare_majority scene{support::redis_server::clock::steppable};
    scene.hold();
    scene.nodes[1].step_clock();
    BOOST_TEST_REQUIRE(becomes(scene.b, 1, node_state::recovering));
    BOOST_TEST(scene.b.health()[1].clock_offset > 20s);
    BOOST_TEST_REQUIRE(wait_until([&] {
        return scene.nodes[1].command({"HEXISTS", "__redlock__:marker", "step_seen"}) == "1";
    }));
    scene.check_that_b_waits_for_a();
}

BOOST_FIXTURE_TEST_CASE(a_promoted_replica_waits_although_it_has_its_masters_marker, live_nodes) {
    on_all({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
    connect(guarded_options({nodes[0].address()}));
    nodes[1].command({"REPLICAOF", "127.0.0.1", std::to_string(nodes[0].port())});
    BOOST_TEST_REQUIRE(wait_until([&] { return nodes[1].info("master_link_status") == "up"; }));

    client a{thread.get_executor(), guarded_options({nodes[1].address() + "?replicas=0"})};
    BOOST_TEST(mentions(acquire(a, "lock").report().message(), "it is a replica"));
    const auto promoted = std::chrono::steady_clock::now();
    nodes[1].command({"REPLICAOF", "NO", "ONE"});
    BOOST_TEST(becomes(a, 0, node_state::voting));
    BOOST_TEST((std::chrono::steady_clock::now() - promoted > 2s));
    BOOST_TEST(log_lines_with("promotion") == 1);
}

BOOST_FIXTURE_TEST_CASE(new_servers_are_recovering_by_default, live_nodes) {
    client a{thread.get_executor(),
             {.nodes = nodes.addresses(), .max_ttl = 1min, .logger = logger}};
    BOOST_TEST_REQUIRE(becomes(a, 0, node_state::recovering));
    BOOST_TEST(a.health()[0].recovery_left > 30s);
    const report refused = try_acquire(a, "lock").report();
    BOOST_TEST(refused.code == errc::recovering);
    BOOST_TEST(refused.recovery_left > 30s);
}

BOOST_FIXTURE_TEST_CASE(a_server_older_than_max_ttl_votes_at_first_use, live_nodes) {
    BOOST_TEST_REQUIRE(
        wait_until([&] { return std::stoi(nodes[2].info("uptime_in_seconds")) >= 5; }));
    client a{thread.get_executor(), guarded_options()};
    BOOST_TEST(try_acquire(a, "lock").valid());
    BOOST_TEST(log_lines_with("recovering") == 0);
}

BOOST_FIXTURE_TEST_CASE(without_info_a_connection_waits_and_the_log_says_why, live_nodes) {
    on_all({"ACL", "SETUSER", "default", "-info"});
    client a = connect(guarded_options());
    BOOST_TEST(log_lines_with("allow INFO") == 3);
    BOOST_TEST(try_acquire(a, "lock").valid());
}

BOOST_FIXTURE_TEST_CASE(a_lease_survives_a_rolling_restart, live_nodes) {
    client a = connect(guarded_options());
    const lease held = acquire(a, "lock");
    for (std::size_t node = 0; node != nodes.size(); ++node) {
        nodes[node].restart();
        BOOST_TEST_REQUIRE(becomes(a, node, node_state::recovering));
        BOOST_TEST_REQUIRE(becomes(a, node, node_state::voting));
    }
    BOOST_TEST_REQUIRE(held.valid());
    BOOST_TEST(copies_of(held) == 3);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
