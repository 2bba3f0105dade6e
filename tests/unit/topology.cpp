#include "unit/common.hpp"

#include "sim/replica_group.hpp"
#include "wire/keys.hpp"
#include "wire/testimony.hpp"

namespace redlock::sim {
BOOST_AUTO_TEST_SUITE(topology_tests)

const client_options at_once{.restart_guard = false};

BOOST_AUTO_TEST_CASE(one_live_address_of_a_cluster_is_enough) {
    world scene{6};
    const replica_group group{scene, witness_kind::cluster_nodes, 2};
    scene.nodes[3].kill();
    scene.nodes[4].frozen = true;
    scene.nodes[5].kill();
    client& a =
        scene.add_client_of({address_of(3), address_of(5), address_of(4), address_of(1)}, at_once);
    const call seen = a.submit(core::inspect_command{"other"});
    BOOST_TEST(scene.await(a.try_acquire("lock"))->lease);
    BOOST_TEST(!scene.await(seen)->code);
    BOOST_TEST(lines_with(a, "misconfigured") == 0);
}

BOOST_AUTO_TEST_CASE(calls_that_began_while_a_cluster_was_down_go_on_when_it_is_up) {
    world scene{3};
    replica_group group{scene, witness_kind::cluster_nodes, 2};
    for (server& node : scene.nodes)
        node.kill();
    client& a = group.add_client(at_once);
    const std::array calls{a.acquire("lock"), a.acquire("pool", {.slots = 2}),
                           a.acquire_all({"a", "b", "c"}), a.submit(core::wait_ready_command{})};
    scene.run_for(3s);
    for (server& node : scene.nodes)
        node.restart();
    for (const call& each : calls)
        BOOST_TEST(!scene.await(each)->code);
}

BOOST_AUTO_TEST_CASE(a_clusters_node_beside_other_servers_is_refused_unless_the_client_is_running) {
    world scene{3};
    client& running = scene.connected_client();
    scene.nodes[0].redis().config.mode = "cluster";
    scene.nodes[0].restart();
    const call refused = scene.await(scene.add_client().acquire("lock"));
    BOOST_TEST(refused->code == errc::misconfigured);
    BOOST_TEST(mentions(refused->report->message(), "cluster mode beside others"));
    BOOST_TEST(scene.await(running.try_acquire("lock"))->lease);
}

BOOST_AUTO_TEST_CASE(nodes_of_two_clusters_are_refused) {
    world scene{2};
    for (std::size_t node = 0; node != 2; ++node) {
        fake_server& redis = scene.nodes[node].redis();
        redis.config.mode = "cluster";
        redis.testify = [node](const words&) {
            return resp::text(std::to_string(node) +
                              " :6379@16379 myself,master - 0 0 1 connected 0-16383\n");
        };
    }
    client& both = scene.add_client(at_once);
    both.routes[1].latency = 50ms;
    BOOST_TEST(
        mentions(scene.await(both.acquire("lock"))->report->message(), "different clusters"));
    BOOST_TEST(scene.await(scene.add_client(at_once, {1}).try_acquire("lock"))->lease);
}

BOOST_AUTO_TEST_CASE(a_listed_node_that_has_left_its_cluster_is_passed_over) {
    world scene{5};
    replica_group group{scene, witness_kind::cluster_nodes, 2};
    scene.nodes[4].redis().testify = [](const words&) {
        return resp::text("new :6379@16379 myself,master - 0 0 0 connected\n");
    };
    client& a = group.add_client({.max_ttl = 1s});
    a.routes[0].latency = 20ms;
    BOOST_TEST(scene.await(a.acquire("lock"))->lease);
}

BOOST_AUTO_TEST_CASE(only_sixteen_nodes_of_a_large_cluster_are_asked) {
    world scene{40};
    replica_group group{scene, witness_kind::cluster_nodes, 2};
    client& a = group.add_client({.max_ttl = 1s});
    BOOST_TEST(scene.await(a.acquire("lock"))->lease);
    BOOST_TEST(a.engine().statuses().at(0).failover.witnesses_needed == 9U);
    BOOST_TEST(a.engine().links() == 2 + wire::partitions + 17); // The last node is listed.
}

BOOST_AUTO_TEST_CASE(sentinels_that_are_not_listed_are_found_and_counted) {
    world scene{7};
    replica_group group{scene, witness_kind::sentinels, 2};
    std::vector<core::node_address> listed = group.addresses();
    listed[0].group.value().sentinels.resize(1);
    client& a = scene.add_client_of(listed);
    BOOST_TEST(scene.await(a.acquire("lock"))->lease);
    scene.nodes[2].kill();
    scene.run_for(5s);
    BOOST_TEST(a.state_of(0) == node_state::voting);
    scene.nodes[2].restart();
    cut_off(a, {4, 5, 6});
    scene.run_for(30s);
    BOOST_TEST(a.state_of(0) == node_state::unconfirmed);
}

BOOST_AUTO_TEST_CASE(one_sentinel_under_two_addresses_counts_once) {
    world scene{5};
    replica_group group{scene, witness_kind::sentinels, 2};
    client& a = group.add_client();
    a.routes[3].server = 2;
    scene.nodes[4].kill();
    scene.run_for(30s);
    BOOST_TEST(a.state_of(0) == node_state::unconfirmed);
}

BOOST_AUTO_TEST_CASE(a_wrong_master_name_ends_a_wait_and_dead_sentinels_do_not) {
    world scene{5};
    replica_group group{scene, witness_kind::sentinels, 2};
    std::vector<core::node_address> listed = group.addresses();
    listed[0].group.value().master_name = "other";
    const call refused = scene.await(scene.add_client_of(listed).acquire("lock"));
    BOOST_TEST(refused->code == errc::misconfigured);
    BOOST_TEST(mentions(refused->report->message(), "no master named \"other\""));

    for (const std::size_t node : {2U, 3U, 4U})
        scene.nodes[node].kill();
    const call waiting = group.add_client().acquire("lock");
    scene.run_for(10s);
    scene.nodes[2].restart();
    scene.nodes[3].restart();
    BOOST_TEST(scene.await(waiting)->lease);
}

BOOST_AUTO_TEST_CASE(a_service_that_is_only_eventually_consistent_is_refused) {
    world scene{1};
    client& a = scene.add_client();
    a.routes[0].tamper = [](const std::string& reply) {
        return mentions(reply, "redis_mode")
                   ? resp::encode(resp::text("# Server\r\nupstash_version:1.0\r\n"))
                   : reply;
    };
    BOOST_TEST(mentions(scene.await(a.acquire("lock"))->report->message(), "eventual consistency"));
}

BOOST_AUTO_TEST_CASE(the_list_of_a_clusters_nodes_is_read_in_each_form) {
    const std::string text =
        "c 10.0.0.3:7000@17000,three.example,shard-id=x master - 0 0 7 connected 512 [1536-<-b]\n"
        "a :7000@17000 myself,slave c 0 0 7 connected\n"
        "b 2001:db8::2:7001@17001, master - 0 0 9 connected 0-511 513-2000 [1536->-c]\n"
        "d :0@0 master,fail,noaddr - 0 0 3 disconnected 2560\n"
        "e 10.0.0.5:7000@17000 handshake - 0 0 0 disconnected\n";
    const wire::testimony said = wire::read_cluster_nodes(text, {"seed", 1}, false);
    BOOST_TEST(said.id == "a");
    BOOST_TEST(said.witnesses == 4U);
    BOOST_TEST((said.peers.at(0).address == wire::endpoint{"seed", 7000}));
    BOOST_TEST(said.masters.at(0).value().address.host == "10.0.0.3");
    BOOST_TEST((said.masters.at(1).value().address == wire::endpoint{"2001:db8::2", 7001}));
    BOOST_TEST(said.masters.at(1).value().configuration_epoch == 9U);
    BOOST_TEST(!said.masters.at(2).has_value());
    BOOST_TEST(
        wire::read_cluster_nodes(text, {"seed", 1}, true).masters.at(0).value().address.host ==
        "three.example");
    BOOST_CHECK_THROW(wire::read_cluster_nodes("a b c\n", {}, false), wire::protocol_error);
}

BOOST_AUTO_TEST_CASE(a_names_partition_is_part_of_the_stored_format) {
    BOOST_TEST(wire::partition_of("123456789") == 0xCBF43926U % 16);
    BOOST_TEST(wire::partition_of("pool:__slot__:7") == wire::partition_of("pool"));
    for (const char* record : {"job:__ran__", "job:__ran__:2030-01-07T00:00:00Z"})
        BOOST_TEST(wire::partition_of(record) == wire::partition_of("job"));
    BOOST_TEST(wire::own_keys("a:", "", 0).marker == "{redlock-1751}a:__redlock__:marker");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
