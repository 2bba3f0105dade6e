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
        {"eviction", [](server& node, const dataset&) { node.redis().evict("lock"); }},
        {"promotion", [](server& node, const dataset& old) { node.redis().fail_back(old); }}};
    for (const auto& [way, forget] : ways) {
        for (const bool newcomer : {false, true}) {
            BOOST_TEST_INFO_SCOPE(way << (newcomer ? ", new client" : ", connected client"));
            bare_majority scene;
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

BOOST_AUTO_TEST_CASE(a_long_running_server_votes_at_first_use) {
    BOOST_TEST(await(add_client().try_acquire("lock"))->took() == 4ms);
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
    BOOST_TEST(await(add_client().try_acquire("lock"))->took() == 4ms);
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

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
