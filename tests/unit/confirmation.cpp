#include "unit/common.hpp"
#include "wire/scripts.hpp"

#include "sim/replica_group.hpp"

#include <array>

namespace redlock::sim {
BOOST_AUTO_TEST_SUITE(confirmation_tests)

using enum witness_kind;
constexpr std::array every_kind{replicas, sentinels, cluster_nodes};

/// A master with two replicas, and three further witnesses unless those are the only ones.
struct replicated : world {
    explicit replicated(witness_kind kind, std::size_t members = 3)
        : world{members + (kind == replicas ? 0 : 3)}, group{*this, kind, members} {}

    client& ready_client(const client_options& options = {},
                         std::optional<std::size_t> declared = {}) {
        client& added = group.add_client(options, declared);
        BOOST_TEST_REQUIRE(!await(added.submit(core::wait_ready_command{}))->code);
        return added;
    }

    /// Node 1 takes over, and all but the old master hear of it.
    void fail_over() {
        group.promote(1);
        for (std::size_t node = 1; node != nodes.size(); ++node)
            group.tell(node);
    }

    /// Whether a new client gets the lock while the lease is valid. It must get it in the end.
    bool is_doubled(const client& holder, const call& lease, const client_options& options = {}) {
        const call rival = group.add_client(options).acquire("lock");
        BOOST_TEST_REQUIRE(run_until([&] { return rival->completed_at.has_value(); }, 3min));
        BOOST_TEST_REQUIRE(!rival->code);
        return holder.valid(lease);
    }

    replica_group group;
};

BOOST_AUTO_TEST_CASE(
    a_holder_that_is_cut_off_with_the_old_master_excludes_others_only_by_the_rule) {
    for (const witness_kind kind : every_kind) {
        for (const bool guarded : {true, false}) {
            BOOST_TEST_INFO_SCOPE(to_string(kind) << ", guarded " << guarded);
            replicated scene{kind};
            client& a = scene.ready_client({.restart_guard = guarded});
            const call held = scene.await(a.acquire("lock"));
            scene.group.cut(0);
            for (std::size_t node = 1; node != scene.nodes.size(); ++node)
                cut_off(a, {node});
            scene.fail_over();
            BOOST_TEST(scene.is_doubled(a, held, {.restart_guard = guarded}) == !guarded);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_lease_from_the_last_moment_of_a_witnesses_word_is_waited_out) {
    for (const witness_kind kind : every_kind) {
        BOOST_TEST_INFO_SCOPE(to_string(kind));
        replicated scene{kind};
        client& a = scene.ready_client();
        scene.group.cut(0);
        for (std::size_t node = 1; node != scene.nodes.size(); ++node)
            cut_off(a, {node});
        scene.fail_over();
        const call rival = scene.group.add_client().acquire("lock");
        scene.run_for(1500ms);
        const call held = scene.await(a.try_acquire("lock"));
        BOOST_TEST_REQUIRE(a.valid(held));
        scene.await(rival);
        BOOST_TEST(!a.valid(held));
    }
}

BOOST_AUTO_TEST_CASE(
    a_longer_max_ttl_on_the_old_master_is_waited_out_after_its_terms_have_expired) {
    replicated scene{sentinels};
    client& a = scene.ready_client({.ttl = 30s, .max_ttl = 30s});
    scene.run_for(2s);
    scene.group.cut(0);
    scene.run_for(40s);
    const call held = scene.await(a.acquire("lock"));
    a.paused = true;
    scene.fail_over();
    BOOST_TEST(!scene.is_doubled(a, held, {.max_ttl = 1s}));
}

BOOST_AUTO_TEST_CASE(a_master_that_is_named_again_waits_again) {
    for (const witness_kind kind : every_kind) {
        BOOST_TEST_INFO_SCOPE(to_string(kind));
        replicated scene{kind, 4};
        scene.ready_client().paused = true;
        scene.run_for(1s);
        scene.group.cut(0);
        scene.fail_over();
        client& a = scene.ready_client();
        const call held = scene.await(a.acquire("lock"));
        a.paused = true;
        scene.group.reinstate(0);
        scene.group.cut(0, false);
        scene.group.tell_all();
        BOOST_TEST(!scene.is_doubled(a, held));
    }
}

BOOST_AUTO_TEST_CASE(locks_are_granted_within_max_ttl_and_five_seconds_of_a_failover) {
    for (const witness_kind kind : every_kind) {
        BOOST_TEST_INFO_SCOPE(to_string(kind));
        replicated scene{kind};
        client& a = scene.ready_client();
        scene.nodes[0].kill();
        scene.fail_over();
        if (kind == replicas)
            a.routes[0].server = 1;
        const call waiting = scene.await(a.acquire("lock"));
        BOOST_TEST(!waiting->code);
        BOOST_TEST(waiting->took() > 13s);
        BOOST_TEST(waiting->took() < 15s);
    }
}

BOOST_AUTO_TEST_CASE(a_waiter_outlasts_an_address_that_still_leads_to_the_demoted_master) {
    replicated scene{replicas};
    client& a = scene.ready_client();
    scene.fail_over();
    scene.group.tell(0);
    const call waiting = a.acquire("lock");
    scene.run_for(5s);
    BOOST_TEST(a.state_of(0) == node_state::unconfirmed);
    a.routes[0].server = 1;
    BOOST_TEST(!scene.await(waiting)->code);
}

BOOST_AUTO_TEST_CASE(a_short_lived_client_does_not_wait_again) {
    for (const witness_kind kind : every_kind) {
        BOOST_TEST_INFO_SCOPE(to_string(kind));
        replicated scene{kind};
        scene.await(scene.ready_client().submit(core::close_command{}));
        scene.run_for(1h);
        BOOST_TEST(scene.await(scene.group.add_client().try_acquire("new"))->lease);
    }
}

BOOST_AUTO_TEST_CASE(a_client_that_was_paused_hears_its_witnesses_before_it_refuses) {
    for (const witness_kind kind : every_kind) {
        BOOST_TEST_INFO_SCOPE(to_string(kind));
        replicated scene{kind};
        client& a = scene.ready_client();
        a.paused = true;
        scene.run_for(20s);
        a.paused = false;
        BOOST_TEST(scene.await(a.try_acquire("lock"))->lease);
    }
}

BOOST_AUTO_TEST_CASE(a_lease_survives_the_loss_of_a_minority_of_witnesses_and_no_more) {
    for (const witness_kind kind : every_kind) {
        BOOST_TEST_INFO_SCOPE(to_string(kind));
        replicated scene{kind};
        client& a = scene.ready_client();
        const call held = scene.await(a.acquire("lock"));
        std::size_t last = scene.nodes.size();
        for (int lost = 0; lost != (kind == cluster_nodes ? 2 : 1); ++lost)
            scene.nodes[--last].kill();
        scene.run_for(30s);
        BOOST_TEST(a.valid(held));
        scene.nodes[--last].kill();
        scene.run_for(3s);
        const call refused = scene.await(a.try_acquire("other"));
        BOOST_TEST(refused->code == errc::no_quorum);
        BOOST_TEST(refused->report->nodes.at(0).answer == answer::unconfirmed);
        BOOST_TEST(mentions(refused->report->message(),
                            kind == replicas ? "?replicas=0" : "name it as master"));
    }
}

BOOST_AUTO_TEST_CASE(a_promoted_replica_alone_votes_only_if_told_that_none_is_ever_promoted) {
    replicated scene{replicas, 2};
    scene.nodes[0].kill();
    scene.fail_over();
    client& plain = scene.group.add_client();
    client& told = scene.group.add_client({}, 0);
    scene.run_for(20s);
    BOOST_TEST(plain.state_of(0) == node_state::unconfirmed);
    BOOST_TEST(told.state_of(0) == node_state::voting);
}

BOOST_AUTO_TEST_CASE(a_master_that_restarts_empty_after_a_promotion_does_not_vote) {
    replicated scene{replicas};
    client& running = scene.ready_client();
    scene.fail_over();
    scene.nodes[0].restart();
    client& declaring = scene.add_client_of(scene.group.addresses(2));
    running.paused = true;
    scene.run_for(30s);
    BOOST_TEST(declaring.state_of(0) == node_state::unconfirmed);

    declaring.paused = true;
    running.paused = false;
    scene.nodes[0].restart();
    scene.run_for(30s);
    BOOST_TEST(running.state_of(0) == node_state::unconfirmed);
}

BOOST_AUTO_TEST_CASE(a_first_replica_costs_no_lease) {
    world scene{1};
    client& a = scene.connected_client();
    const call held = scene.await(a.acquire("lock"));
    scene.nodes[0].redis().config.has_replicas = true;
    scene.run_for(30s);
    BOOST_TEST(a.valid(held));
    BOOST_TEST(a.engine().statuses()[0].failover.witnesses_needed == 1U);
}

BOOST_AUTO_TEST_CASE(a_master_with_replicas_is_one_voter_among_others) {
    world scene{3};
    scene.nodes[0].redis().config.has_replicas = true;
    scene.nodes[1].kill();
    client& a = scene.add_client();
    BOOST_TEST(scene.await(a.try_acquire("lock"))->lease);
    scene.nodes[0].redis().config.has_replicas = false;
    scene.run_for(4s);
    BOOST_TEST(scene.await(a.try_acquire("other"))->code == errc::no_quorum);
}

BOOST_AUTO_TEST_CASE(a_cluster_that_raises_a_masters_epoch_costs_no_lease) {
    replicated scene{cluster_nodes};
    client& a = scene.ready_client();
    const call held = scene.await(a.acquire("lock"));
    scene.group.raise_epoch();
    scene.group.tell_all();
    scene.run_for(2s);
    BOOST_TEST(scene.await(scene.group.add_client().try_acquire("other"))->lease);
    scene.run_for(30s);
    BOOST_TEST(a.valid(held));
}

BOOST_AUTO_TEST_CASE(an_aborted_migration_does_not_free_the_lock_that_it_moved) {
    replicated scene{cluster_nodes};
    client& a = scene.ready_client();
    const call held = scene.await(a.acquire("lock"));
    a.paused = true;
    client& b = scene.ready_client();
    scene.group.start_migration();
    BOOST_TEST(mentions(scene.await(b.try_acquire("lock"))->report->message(), "migrating"));
    scene.kill(b);
    scene.group.abort_migration();
    BOOST_TEST(!scene.is_doubled(a, held));
}

BOOST_AUTO_TEST_CASE(a_sentinel_that_has_forgotten_the_others_is_no_majority) {
    replicated scene{sentinels};
    std::vector<core::node_address> listed = scene.group.addresses();
    listed[0].group.value().sentinels.resize(1);
    scene.ready_client().paused = true;
    scene.nodes[3].redis().testify = [](const words& command) {
        std::vector<wire::element> fields;
        for (const char* text :
             {"ip", "n1", "port", "6379", "config-epoch", "1", "num-other-sentinels", "0"})
            fields.emplace_back(resp::text(text));
        return command.at(1) == "MASTER" ? resp::array(fields) : resp::error("ERR unknown");
    };
    client& a = scene.add_client_of(listed);
    scene.run_for(30s);
    BOOST_TEST(a.state_of(0) == node_state::unconfirmed);
}

BOOST_AUTO_TEST_CASE(a_plain_address_beside_a_sentinel_address_gives_no_second_holder) {
    replicated scene{sentinels};
    scene.ready_client().paused = true;
    client& a = scene.add_client_of({address_of(0)});
    const call held = scene.await(a.acquire("lock"));
    scene.group.cut(0);
    scene.group.cut(2);
    scene.group.promote(1);
    for (const std::size_t node : {3U, 4U, 5U})
        scene.group.tell(node);
    BOOST_TEST(!scene.is_doubled(a, held));
}

BOOST_AUTO_TEST_CASE(a_plain_address_learns_of_replicas_from_the_clients_of_sentinels) {
    replicated scene{sentinels};
    scene.ready_client().paused = true;
    scene.fail_over();
    client& a = scene.add_client_of({address_of(0)});
    scene.run_for(30s);
    BOOST_TEST(a.state_of(0) == node_state::unconfirmed);
}

BOOST_AUTO_TEST_CASE(a_max_ttl_that_is_no_longer_in_use_does_not_lengthen_a_failover) {
    replicated scene{sentinels};
    scene.await(scene.ready_client({.max_ttl = 20s}).submit(core::close_command{}));
    client& a = scene.ready_client({.max_ttl = 1s});
    scene.run_for(1min);
    scene.nodes[0].kill();
    scene.fail_over();
    BOOST_TEST(scene.await(a.acquire("lock"))->took() < 6s);
}

BOOST_AUTO_TEST_CASE(a_declaration_by_mistake_stops_only_its_own_client) {
    world scene{1};
    core::node_address mistaken = address_of(0);
    mistaken.replicas = 1;
    BOOST_TEST(scene.await(scene.add_client_of({mistaken}).try_acquire("lock"))->code ==
               errc::no_quorum);
    BOOST_TEST(scene.await(scene.add_client().try_acquire("lock"))->lease);
}

BOOST_AUTO_TEST_CASE(a_master_that_evicts_all_the_time_is_recovering_and_is_not_flooded) {
    replicated scene{replicas};
    fake_server& master = scene.nodes[0].redis();
    master.config.evicting = true;
    client& a = scene.ready_client();
    std::size_t replies = 0;
    a.routes[0].tamper = [&](const std::string& reply) {
        master.execute({"SET", "cached", "1"});
        master.evict("cached");
        ++replies;
        return reply;
    };
    scene.run_for(10s);
    BOOST_TEST(scene.await(a.try_acquire("lock"))->code == errc::recovering);
    BOOST_TEST(replies < 200U);
}

BOOST_AUTO_TEST_CASE(a_replica_that_was_away_unseen_starts_anew) {
    replicated scene{replicas, 2};
    client& a = scene.ready_client();
    ++scene.nodes[0].redis().syncs;
    scene.run_for(1s);
    BOOST_TEST(a.state_of(0) == node_state::recovering);
}

BOOST_AUTO_TEST_CASE(a_notice_from_a_master_that_failed_over_and_back_is_no_vote) {
    world scene{1};
    fake_server& node = scene.nodes[0].redis();
    node.config.has_replicas = true;
    client& a = scene.connected_client();
    client& b = scene.connected_client();
    const call first = scene.await(a.acquire("lock"));
    const call waiting = b.acquire("lock");
    scene.run_for(100ms);
    scene.nodes[0].redis().fail_back(node.keys());
    a.release(first);
    BOOST_TEST(scene.await(waiting)->took() > 13s);
}

BOOST_AUTO_TEST_CASE(info_that_the_client_read_before_a_failover_and_back_does_not_hide_it) {
    world scene{1};
    fake_server& node = scene.nodes[0].redis();
    node.config.has_replicas = node.config.info_denied_to_scripts = true;
    client& a = scene.connected_client();
    client& b = scene.connected_client();
    std::optional lagging = node.keys();
    const call held = scene.await(a.acquire("lock"));
    a.paused = true;
    scene.nodes[0].intercept = [&](const words& sent) {
        if (lagging && sent.size() > 1 && sent[1] == wire::scripts::probe.text)
            node.fail_back(std::exchange(lagging, std::nullopt).value());
        return node.execute(sent);
    };
    while (lagging)
        scene.run_for(10ms);
    BOOST_TEST(a.valid(held));
    BOOST_TEST(!scene.await(b.try_acquire("lock"))->lease);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
