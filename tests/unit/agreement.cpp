#include "unit/common.hpp"

namespace redlock::sim {

struct six_servers : world {
    six_servers() : world{6} {}

    client& fleet_member(const client_options& options = {}) {
        return connected_client(options, {0, 1, 2});
    }

    /// Whether it gets a free lock in one round trip, each time that it tries.
    bool keeps_working(client& who, time length) {
        bool worked = true;
        for (const time end = now() + length; now() < end; run_for(100ms)) {
            const call tried = await(who.try_acquire("free"));
            worked = worked && who.valid(tried);
            who.release(tried);
        }
        return worked;
    }

    void close(client& who) { await(who.submit(core::close_command{})); }
};

BOOST_FIXTURE_TEST_SUITE(agreement_tests, six_servers)

BOOST_AUTO_TEST_CASE(the_later_of_two_lists_is_refused_told_who_differs_and_stops_nobody) {
    const std::array<std::pair<node_list, node_list>, 4> lists{{{{0, 1, 2}, {0}},
                                                                {{0}, {0, 1, 2}},
                                                                {{0, 1, 2}, {0, 1, 2, 3, 4}},
                                                                {{0, 1, 2, 3, 4}, {2, 3, 4}}}};
    for (const auto& [first, second] : lists) {
        six_servers all;
        client& running = all.connected_client({.task = "billing"}, first);
        client& late = all.add_client({}, second);
        const call refused = all.await(late.acquire("lock"));
        BOOST_TEST(refused->code == errc::misconfigured);
        BOOST_TEST(mentions(refused->report->message(), "task \"billing\") uses n"));
        BOOST_TEST(mentions(refused->report->message(), "the same nodes"));
        BOOST_TEST(all.keeps_working(running, 30s));
        BOOST_TEST(all.await(late.try_acquire("lock"))->code == errc::misconfigured);
    }
}

BOOST_AUTO_TEST_CASE(of_two_lists_that_start_together_one_wins_however_slow_their_shared_node_is) {
    for (time delay = 0ms; delay < 400ms; delay = (2 * delay) + 100us) {
        for (const bool fleet_is_slow : {false, true}) {
            six_servers all;
            client& fleet = all.add_client({}, {0, 1, 2});
            client& lone = all.add_client({}, {0});
            (fleet_is_slow ? fleet : lone).routes[0].latency += delay / 8;
            const call one = fleet.try_acquire("lock");
            const call other = lone.try_acquire("lock");
            BOOST_TEST(fleet.valid(all.await(one)) != lone.valid(all.await(other)));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_new_client_does_not_take_its_own_pause_for_the_silence_of_a_node) {
    for (time start = 5ms; start < 200ms; start += 10ms) {
        for (const time length : {490ms, 2000ms}) {
            six_servers all;
            client& running = all.fleet_member();
            const call held = all.await(running.try_acquire("lock"));
            client& wrong = all.add_client({}, {0, 3, 4});
            wrong.routes[0].latency = 20ms;
            all.run_for(start);
            wrong.paused = true;
            const call tried = wrong.try_acquire("lock");
            all.run_for(length);
            wrong.paused = false;
            BOOST_TEST((!wrong.valid(all.await(tried)) && running.valid(held)));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_wrong_client_does_not_get_to_a_restarted_node_before_the_fleet) {
    client& fleet = fleet_member();
    nodes[0].restart();
    cut_off(fleet, {0});
    client& lone = connected_client({}, {0});
    const call tried = lone.acquire("lock");
    run_for(2s);
    cut_off(fleet, {0}, false);
    BOOST_TEST(keeps_working(fleet, 30s));
    BOOST_TEST(tried->code == errc::misconfigured);
}

BOOST_AUTO_TEST_CASE(a_rival_that_got_in_behind_a_partition_gives_way_and_its_leases_end_first) {
    client& fleet = fleet_member();
    cut_off(fleet, {0});
    run_for(15s);
    client& lone = connected_client({}, {0});
    const call held = await(lone.acquire("lock"));
    cut_off(fleet, {0}, false);
    run_for(3s);
    BOOST_TEST(fleet.valid(await(fleet.acquire("lock"))));
    BOOST_TEST(!lone.valid(held));

    cut_off(fleet, {0});
    run_for(30s);
    BOOST_TEST(await(lone.try_acquire("lock"))->code == errc::misconfigured);
}

BOOST_AUTO_TEST_CASE(the_longer_list_goes_on_once_its_rival_has_gone) {
    client& lone = connected_client({}, {0});
    client& fleet = fleet_member();
    run_for(10s);
    close(lone);
    run_for(1100ms);
    BOOST_TEST(keeps_working(fleet, 1s));
}

BOOST_AUTO_TEST_CASE(a_new_list_waits_out_the_leases_of_a_client_that_died_or_closed_with_one) {
    client& old = connected_client({}, {0});
    const call held = await(old.acquire("lock"));
    close(old);
    run_for(2s);
    const call next = await(add_client({}, {0, 1, 2}).acquire("lock"));
    BOOST_TEST(!!next->lease);
    BOOST_TEST(next->completed_at.value() >= held->started_at + 10s);
    BOOST_TEST(next->took() < 10s);
}

BOOST_AUTO_TEST_CASE(a_client_that_closes_without_a_lease_leaves_no_terms) {
    close(connected_client({.max_ttl = 1h, .restart_guard = false}, {0}));
    run_for(1ms);
    BOOST_TEST(await(add_client({}, {0, 1, 2}).try_acquire("lock"))->took() == 5ms);
}

BOOST_AUTO_TEST_CASE(groups_keep_apart_services_with_different_lists) {
    client& one = fleet_member({.group = "billing"});
    client& other = connected_client({.group = "search"}, {0});
    BOOST_TEST((keeps_working(one, 1s) && keeps_working(other, 1s)));
}

BOOST_AUTO_TEST_CASE(a_server_that_one_list_has_in_anothers_place_does_not_vote) {
    client& first = fleet_member();
    client& second = connected_client({}, {0, 1, 3});
    BOOST_TEST(lines_with(second, "other clients list another server in its place") == 1);
    BOOST_TEST((keeps_working(first, 5s) && keeps_working(second, 5s)));
    BOOST_TEST(second.state_of(2) == node_state::misconfigured);
    BOOST_TEST(lines_with(second, "in its place") == 2);

    cut_off(first, {1});
    cut_off(second, {0});
    BOOST_TEST(first.valid(await(first.acquire("lock"))));
    BOOST_TEST(!await(second.acquire("lock", {.timeout = 5s}))->lease);
}

BOOST_AUTO_TEST_CASE(a_server_gets_its_place_back_after_a_restart_and_loses_it_when_it_has_gone) {
    client& first = fleet_member();
    client& second = connected_client({}, {0, 1, 3});
    run_for(5s);
    nodes[2].kill();
    run_for(15s);
    nodes[2].restart();
    run_for(30s);
    BOOST_TEST(first.state_of(2) == node_state::voting);
    BOOST_TEST(second.state_of(2) == node_state::misconfigured);
    nodes[2].kill();
    run_for(25s);
    BOOST_TEST(second.state_of(2) == node_state::voting);
}

BOOST_AUTO_TEST_CASE(a_server_that_keeps_forgetting_takes_no_others_place) {
    client& only = fleet_member();
    for (int second = 0; second != 40; ++second) {
        nodes[0].restart();
        if (second == 20)
            nodes[1].restart();
        run_for(1s);
    }
    BOOST_TEST(only.state_of(1) == node_state::voting);
    BOOST_TEST(only.valid(await(only.try_acquire("another"))));
}

BOOST_AUTO_TEST_CASE(an_address_that_moves_to_a_running_spare_gives_a_new_client_no_second_lease) {
    client& holder = add_client({}, {0, 1, 2});
    cut_off(holder, {2});
    const call held = await(holder.acquire("lock", {.auto_renew = false}));
    holder.paused = true;
    client& newcomer = add_client({}, {0, 1, 2});
    newcomer.routes[1].server = 3;
    BOOST_TEST(newcomer.valid(await(newcomer.acquire("lock"))));
    BOOST_TEST(!holder.valid(held));
}

BOOST_AUTO_TEST_CASE(a_node_that_forgot_waits_out_the_largest_max_ttl_in_use) {
    // On a lone node, only a client that was connected can know.
    for (const node_list& listed : {node_list{0, 1, 2}, node_list{0}}) {
        six_servers all;
        client& patient = all.connected_client({.ttl = 60s, .max_ttl = 60s}, listed);
        client* hasty = listed.size() == 1 ? &all.connected_client({}, listed) : nullptr;
        const call held = all.await(patient.acquire("lock", {.auto_renew = false}));
        patient.paused = true;
        all.nodes[0].restart();
        all.nodes[1].restart();
        all.run_for(20s);
        hasty = hasty != nullptr ? hasty : &all.add_client({}, listed);
        BOOST_TEST(mentions(all.await(hasty->try_acquire("lock"))->report->message(),
                            "has a max_ttl of 60 s"));
        BOOST_TEST(hasty->valid(all.await(hasty->acquire("lock"))));
        BOOST_TEST(!patient.valid(held));
    }
}

BOOST_AUTO_TEST_CASE(a_client_that_can_have_no_lease_does_not_lengthen_the_others_waits) {
    nodes[0].restart();
    nodes[1].restart();
    client& fleet = fleet_member();
    run_for(15s);
    fleet_member({.max_ttl = 10min});
    BOOST_TEST(keeps_working(fleet, 5s));
}

BOOST_AUTO_TEST_CASE(a_fleet_grows_from_three_to_five_and_back_without_a_pause) {
    node_list listed{0, 1, 2};
    client* old = &connected_client({}, listed);
    for (const std::size_t size : {4U, 5U, 4U, 3U}) {
        listed.resize(size, size - 1);
        client& next = connected_client({}, listed);
        const call held = await(old->acquire("lock"));
        BOOST_TEST(refused_as_busy(await(next.try_acquire("lock"))));
        BOOST_TEST((keeps_working(*old, 2s) && keeps_working(next, 2s)));
        await(old->release(held));
        close(*std::exchange(old, &next));
        run_for(1ms);
    }
}

BOOST_AUTO_TEST_CASE(many_first_clients_with_a_node_down_need_no_wait_and_keep_the_terms_small) {
    for (const bool frozen : {false, true}) {
        world all;
        frozen ? void(all.nodes[2].frozen = true) : all.nodes[2].kill();
        std::vector<call> tries;
        while (tries.size() != 20)
            tries.push_back(all.add_client().try_acquire(std::to_string(tries.size())));
        for (const call& each : tries)
            BOOST_TEST((all.await(each)->lease && each->took() < (frozen ? 510ms : 10ms)));
        BOOST_TEST(all.nodes[0].redis().keys().at("__redlock__:group:").scores.size() == 7U);
    }
}

BOOST_AUTO_TEST_CASE(a_vote_needs_an_announcement_that_outlasts_its_lease) {
    client& rare = connected_client({.health_check_interval = 5s}, {0});
    run_for(4500ms);
    const call held = await(rare.try_acquire("lock", {.auto_renew = false}));
    BOOST_TEST(held->took() == 1ms);
    rare.paused = true;
    run_for(2s);
    await(add_client({}, {0, 1, 2}).acquire("lock"));
    BOOST_TEST(!rare.valid(held));
}

BOOST_AUTO_TEST_CASE(a_client_that_was_paused_past_its_terms_hears_the_nodes_again) {
    client& fleet = fleet_member();
    fleet.routes[0].latency = 20ms;
    fleet.paused = true;
    run_for(20s);
    client& lone = connected_client({}, {0});
    BOOST_TEST(lone.valid(await(lone.acquire("lock"))));
    fleet.paused = false;
    BOOST_TEST(!await(fleet.try_acquire("lock"))->lease);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
