#include "unit/common.hpp"

namespace redlock::sim {

/// A holds on n1 and n2 alone, so the lock is safe only as long as n2 remembers.
struct bare_majority : world {
    void hold() {
        a = &add_client();
        cut_off(*a, {2});
        held = await(a->acquire("lock", {.auto_renew = false}));
    }

    /// Whether `rival`, which reaches n2 and n3, gets the lock while A still has it.
    bool is_taken_by(client& rival) {
        const call taken = await(rival.acquire("lock"));
        BOOST_TEST(rival.valid(taken));
        return a->valid(held);
    }

    client* a = nullptr;
    call held;
};

BOOST_FIXTURE_TEST_SUITE(restart_guard_tests, bare_majority)

BOOST_AUTO_TEST_CASE(without_the_guard_a_restart_gives_two_holders) {
    hold();
    nodes[1].restart();
    BOOST_TEST(is_taken_by(add_client({.restart_guard = false})));
}

BOOST_AUTO_TEST_CASE(no_way_of_forgetting_gives_two_holders) {
    using dataset = fake_server::dataset;
    const std::map<std::string, std::function<void(server&, const dataset&)>> ways{
        {"restart", [](server& node, const dataset&) { node.restart(); }},
        {"snapshot", [](server& node, const dataset& old) { node.restart(old); }},
        {"flush", [](server& node, const dataset&) { node.redis().execute({"FLUSHALL"}); }},
        {"wipe", [](server& node, const dataset&) { node.redis().wipe(); }},
        {"eviction", [](server& node, const dataset&) { node.redis().evict("lock"); }},
        {"promotion", [](server& node, const dataset& old) { node.redis().fail_back(old); }}};
    for (const auto& [way, forget] : ways) {
        for (const auto& [newcomer, info_in_scripts] :
             {std::pair{false, true}, {true, true}, {false, false}, {true, false}}) {
            BOOST_TEST_INFO_SCOPE(way << ", new client " << newcomer << ", INFO "
                                      << info_in_scripts);
            bare_majority scene;
            scene.nodes[1].redis().config.info_denied_to_scripts = !info_in_scripts;
            scene.nodes[1].redis().config.evicting = way == "eviction";
            scene.nodes[1].redis().config.has_replicas = way == "promotion";
            client& witness = scene.connected_client();
            witness.paused = newcomer;
            const dataset old = scene.nodes[1].redis().keys();
            scene.hold();
            scene.a->paused = true;
            forget(scene.nodes[1], old);
            BOOST_TEST(!scene.is_taken_by(newcomer ? scene.add_client() : witness));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_recovering_node_does_not_count_for_a_renewal) {
    client& owner = connected_client();
    const call lease = await(owner.acquire("lock", {.auto_renew = false}));
    nodes[1].restart(nodes[1].redis().keys());
    nodes[2].kill();
    run_for(100ms);
    BOOST_TEST(nodes[1].locks() == 1U);
    BOOST_TEST(await(owner.extend(lease))->code == errc::recovering);
    BOOST_TEST(owner.valid(lease));
}

BOOST_AUTO_TEST_CASE(servers_that_evict_and_have_lost_their_scripts_still_grant_a_try) {
    for (server& node : nodes)
        node.redis().config.evicting = true;
    client& owner = connected_client();
    for (server& node : nodes)
        node.redis().execute({"SCRIPT", "FLUSH"});
    BOOST_TEST(await(owner.try_acquire("lock"))->lease);
    BOOST_TEST(owner.routes[0].connections_made == 1U);
}

BOOST_AUTO_TEST_CASE(a_long_running_server_votes_at_first_use) {
    BOOST_TEST(await(add_client().try_acquire("lock"))->took() == 5ms);
}

BOOST_AUTO_TEST_CASE(a_server_that_was_ever_flushed_waits_at_first_use) {
    for (server& node : nodes)
        node.redis().execute({"FLUSHALL"});
    run_for(30s);
    client& first = add_client();
    const call tried = await(first.try_acquire("lock"));
    BOOST_TEST(tried->code == errc::recovering);
    BOOST_TEST(tried->report->recovery_left == 10101ms);
    BOOST_TEST(mentions(tried->report->message(), "10.1 s"));
    BOOST_TEST(mentions(tried->report->message(), "restart_guard = false"));

    run_for(10200ms);
    BOOST_TEST(await(add_client().try_acquire("lock"))->took() == 5ms);
    BOOST_TEST(lines_with(first, "is recovering") == 3);
    BOOST_TEST(lines_with(first, "is voting") == 3);
}

BOOST_AUTO_TEST_CASE(another_old_server_at_a_known_address_counts_as_just_started) {
    client& b = connected_client();
    hold();
    nodes[1].break_connections();
    nodes[1].redis() =
        fake_server{"other", std::chrono::floor<std::chrono::seconds>(wall_origin) - 1h};
    BOOST_TEST(!is_taken_by(b));
}

BOOST_AUTO_TEST_CASE(without_info_each_connection_waits_and_the_marker_stays) {
    connected_client();
    const auto marker = nodes[0].redis().keys().at("__redlock__:marker").fields;
    for (server& node : nodes)
        node.redis().config.info_denied = true;
    client& blind = add_client();
    BOOST_TEST(await(blind.acquire("lock"))->took() > 10102ms);
    BOOST_TEST(lines_with(blind, "allow INFO") == 3);
    BOOST_TEST((nodes[0].redis().keys().at("__redlock__:marker").fields == marker));
}

BOOST_AUTO_TEST_CASE(a_replica_does_not_vote_even_without_info) {
    for (const bool info_denied : {false, true}) {
        world one{1};
        one.connected_client();
        one.nodes[0].redis().config = {.info_denied = info_denied, .replica = true};
        BOOST_TEST(one.await(one.add_client().acquire("lock"))->code == errc::misconfigured);
    }
}

BOOST_AUTO_TEST_CASE(a_server_clock_that_steps_back_does_not_lengthen_the_wait) {
    connected_client().paused = true;
    for (server& node : nodes)
        node.clock.offset -= 24h;
    BOOST_TEST(await(add_client().acquire("lock"))->took() < 10300ms);
}

BOOST_AUTO_TEST_CASE(without_the_guard_a_flush_is_invisible) {
    client& careless = connected_client({.restart_guard = false});
    for (server& node : nodes)
        node.redis().execute({"FLUSHALL"});
    BOOST_TEST(careless.valid(await(careless.try_acquire("lock"))));
}

BOOST_AUTO_TEST_CASE(a_wipe_of_every_node_shows_to_a_new_client_whoever_writes_the_next_marker) {
    for (const bool by_format_1 : {false, true}) {
        bare_majority scene;
        scene.hold();
        scene.a->paused = true;
        for (server& node : scene.nodes) {
            node.redis().wipe();
            if (by_format_1) {
                node.redis().execute({"HSET", "__redlock__:marker", "epoch", node.redis().run_id(),
                                      "since", "1", "cause", "start", "run_id",
                                      node.redis().run_id(), "evictions", "0"});
            }
        }
        BOOST_TEST(!scene.is_taken_by(scene.add_client()));
    }
}

BOOST_AUTO_TEST_CASE(a_server_that_denies_info_only_to_scripts_costs_no_wait_and_no_lease) {
    for (server& node : nodes)
        node.redis().config = {.evicting = true, .info_denied_to_scripts = true};
    client& owner = add_client();
    const call lease = await(owner.try_acquire("lock"));
    BOOST_TEST(lease->took() < 10ms);
    BOOST_TEST(await(owner.try_acquire("other"))->took() == 1ms);
    for (server& node : nodes)
        node.break_connections();
    run_for(30s);
    BOOST_TEST(owner.valid(lease));
    BOOST_TEST(lines_with(owner, "recovering") == 0);
}

BOOST_AUTO_TEST_CASE(servers_of_the_wrong_kind_do_not_vote_with_or_without_info) {
    for (const bool info_denied : {false, true}) {
        for (const fake_server::configuration& kind :
             {fake_server::configuration{.info_denied = info_denied, .mode = "cluster"},
              {.info_denied = info_denied, .master_role = "active-replica"}}) {
            world one{1};
            one.nodes[0].redis().config = kind;
            one.nodes[0].redis().testify = [](const auto&) {
                return resp::error("ERR unknown command");
            };
            const call refused = one.await(one.add_client().acquire("lock"));
            BOOST_TEST(refused->code == errc::misconfigured);
            BOOST_TEST(mentions(refused->report->message(),
                                kind.mode == "cluster" ? "CLUSTER NODES" : "replica"));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_clock_that_steps_forward_gives_no_second_holder) {
    for (const time step : {time{200ms}, time{30s}}) {
        bare_majority scene;
        client& rival = scene.connected_client();
        scene.hold();
        scene.a->paused = true;
        scene.run_for(9800ms);
        scene.nodes[1].clock.offset += step;
        BOOST_TEST(!scene.is_taken_by(rival));
        BOOST_TEST(lines_with(rival, "n2:6379 is recovering for 10.1 s: its clock stepped") == 1);
    }
}

BOOST_AUTO_TEST_CASE(a_client_that_connects_after_a_step_is_told_of_it) {
    hold();
    nodes[1].clock.offset += 30s;
    run_for(1100ms);
    BOOST_TEST(!is_taken_by(add_client()));
}

BOOST_AUTO_TEST_CASE(it_keeps_that_in_mind_when_the_clock_is_set_back) {
    hold();
    nodes[1].clock.offset += 30s;
    run_for(1100ms);
    a->paused = true;
    run_for(2s);
    client& newcomer = connected_client();
    run_for(2500ms);
    nodes[1].redis().execute({"DEL", "lock"}); // Redis would have by now, since it has expired.
    nodes[1].clock.offset -= 30s;
    run_for(1100ms);
    BOOST_TEST(!is_taken_by(newcomer));
}

BOOST_AUTO_TEST_CASE(a_step_is_told_again_if_the_connection_breaks_first) {
    hold();
    nodes[1].clock.offset += 30s;
    BOOST_TEST_REQUIRE(run_until([&] { return a->state_of(1) == node_state::recovering; }));
    reset(*a, 1);
    run_for(1s);
    BOOST_TEST(!is_taken_by(add_client()));
}

BOOST_AUTO_TEST_CASE(a_clock_that_is_corrected_just_after_boot_does_not_age_the_node) {
    // A lone node has only the clients that knew it before; one of three also has the others.
    for (const std::size_t count : {1U, 3U}) {
        world all{count};
        client& holder = all.connected_client();
        const call lease = all.await(holder.acquire("lock", {.auto_renew = false}));
        holder.paused = count == 3;
        for (std::size_t node = count / 2; node != count; ++node) {
            all.nodes[node].restart();
            all.nodes[node].clock.offset += 1h;
        }
        all.run_for(100ms);
        all.await(all.add_client().acquire("lock"));
        BOOST_TEST(!holder.valid(lease));
    }
}

BOOST_AUTO_TEST_CASE(a_client_whose_own_clock_stood_still_costs_the_others_nothing) {
    client& steady = connected_client();
    client& stalled = connected_client();
    run_for(3s);
    stalled.clock().offset -= 500ms;
    run_for(3s);
    BOOST_TEST(stalled.state_of(0) == node_state::recovering);
    BOOST_TEST(lines_with(steady, "recovering") == 0);
}

BOOST_AUTO_TEST_CASE(clocks_that_drift_as_far_as_allowed_are_not_taken_for_steps) {
    nodes[0].clock.fast_by_ppm = 5000;
    client& slow = add_client({}, {}, {.fast_by_ppm = -5000});
    run_for(5min);
    BOOST_TEST(lines_with(slow, "recovering") == 0);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
