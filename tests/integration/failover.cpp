#include "integration/common.hpp"

#include "support/certificates.hpp"
#include "support/deployment.hpp"
#include "support/documents.hpp"
#include "wire/keys.hpp"

#include <spdlog/fmt/fmt.h>

#include <fstream>
#include <set>

namespace redlock::integration {

using support::deployment;

struct no_nodes : live_nodes {
    no_nodes() : live_nodes{0} {}

    /// As the user of the documented ACL.
    client_options options_for(const deployment& all) const {
        for (std::size_t each = 0; each != all.members(); ++each) {
            support::allow_as_documented(all.servers[each], REDLOCK_ROOT "/docs/connections.md");
            support::allow_as_documented(all.servers[each], REDLOCK_ROOT "/docs/failover.md");
        }
        std::string address = all.address();
        address.insert(address.find("://") == std::string::npos ? 0 : address.find("://") + 3,
                       "redlock:PASSWORD@");
        client_options given = guarded_options({address});
        given.key_prefix = "lock:";
        return given;
    }
};

using support::has_clusters;

std::size_t slot_of(const std::string& key) {
    return wire::hash_slot_of(wire::partition_of(key));
}

BOOST_FIXTURE_TEST_SUITE(failover_tests, no_nodes)

void wait_in_order(const deployment& all, blocking_client& a, blocking_client& b,
                   blocking_client& c) {
    const support::redis_server& master = all.servers[all.master(slot_of("lock:{a}b"))];
    const auto has_waiters = [&](const std::string& count) {
        const std::string queue = master.command({"KEYS", "*lock:{a}b:__redlock__:queue"});
        return !queue.empty() &&
               master.command({"ZCARD", queue.substr(0, queue.size() - 1)}) == count;
    };
    lease first = a.acquire("{a}b", {.fence = true});
    std::future<lease> second = start_acquire(b.async(), "{a}b", {.fence = true});
    BOOST_TEST_REQUIRE(wait_until([&] { return has_waiters("1"); }));
    std::future<lease> third = start_acquire(c.async(), "{a}b", {.fence = true});
    BOOST_TEST_REQUIRE(wait_until([&] { return has_waiters("2"); }));
    // A waiter that has subscribed gives its channel at its next poll.
    BOOST_TEST_REQUIRE(wait_until([&] {
        const std::string terms = master.command({"KEYS", "*lock:{a}b:__redlock__:terms"});
        return std::ranges::count(master.command({"HVALS", terms.substr(0, terms.size() - 1)}),
                                  '@') == 2;
    }));
    const std::uint64_t fence = first.fence();
    a.release(first);
    lease next = second.get();
    BOOST_TEST(next.fence() > fence);
    BOOST_TEST(master.info(all.what() == deployment::kind::cluster ? "cmdstat_spublish"
                                                                   : "cmdstat_publish") != "");
    b.release(next);
    next = third.get();
    BOOST_TEST(next.valid());
    c.release(next);
}

void use_every_shape(blocking_client& a, blocking_client& b) {
    const std::array readers{a.acquire("read", {.shared = true}),
                             b.acquire("read", {.shared = true})};
    BOOST_TEST(!a.try_acquire("read"));
    const std::array slots{a.acquire("pool", {.slots = 2}), b.acquire("pool", {.slots = 2})};
    BOOST_TEST(!a.try_acquire("pool", {.slots = 2}));
    const lease several = a.acquire_all({"{", "}", "{}", "x{y}"});
    BOOST_TEST(b.try_acquire("{}").report().code == errc::busy);
    BOOST_TEST(b.list("*[{}]*") == (words{"x{y}", "{", "{}", "}"}),
               boost::test_tools::per_element());

    lease moving = a.acquire("moving");
    const lease adopted = b.adopt(a.export_lease(moving));
    BOOST_TEST(adopted.report().nodes.size() == 1U);
    BOOST_TEST(a.break_lock("moving").holder.has_value());
    BOOST_TEST(wait_until([&] { return !adopted.valid(); }));

    const lease term =
        election{a.async(), "leader"}.async_campaign({.task = "a"}, asio::use_future).get();
    BOOST_TEST(b.observe("leader", {}).holder.value().task == "a");
}

void use_every_feature(no_nodes& scene, deployment::kind kind) {
    const deployment all{{kind}};
    const client_options given = scene.options_for(all);
    blocking_client a{given};
    a.wait_ready();
    blocking_client b{given};
    blocking_client c{given};
    BOOST_TEST(b.try_acquire("at once").valid());
    wait_in_order(all, a, b, c);
    use_every_shape(a, b);
    for (std::size_t each = 0; each != all.members(); ++each)
        BOOST_TEST(all.servers[each].command({"ACL", "LOG"}) == "");
}

BOOST_AUTO_TEST_CASE(every_feature_works_on_a_master_with_a_replica) {
    use_every_feature(*this, deployment::kind::replicas);
}

BOOST_AUTO_TEST_CASE(every_feature_works_on_sentinel) {
    use_every_feature(*this, deployment::kind::sentinel);
}

BOOST_AUTO_TEST_CASE(every_feature_works_on_a_cluster,
                     *boost::unit_test::precondition(has_clusters)) {
    use_every_feature(*this, deployment::kind::cluster);
}

BOOST_AUTO_TEST_CASE(a_waiter_follows_a_sentinel_failover_and_gets_a_larger_fence) {
    const deployment all{{deployment::kind::sentinel}};
    client a = connect(guarded_options({all.address()}));
    const lease held = acquire(a, "lock", {.fence = true});
    std::future<lease> waiting = start_acquire(a, "lock", {.fence = true});
    all.fail_over();
    const lease next = waiting.get();
    BOOST_TEST(!held.valid());
    BOOST_TEST(next.fence() > held.fence());
    BOOST_TEST(a.health()[0].failover.master == all.servers[1].address());
    BOOST_TEST(log_lines_with("has a new master, " + all.servers[1].address()) == 1);
}

BOOST_AUTO_TEST_CASE(a_cluster_spreads_names_and_a_migration_costs_only_its_slots_leases,
                     *boost::unit_test::precondition(has_clusters)) {
    const deployment all{{.kind = deployment::kind::cluster, .replicas = 0}};
    for (std::size_t partition = 0; partition != wire::partitions; ++partition) {
        BOOST_TEST(all.servers[0].command(
                       {"CLUSTER", "KEYSLOT", wire::own_keys{"{x}", "", partition}.marker}) ==
                   std::to_string(wire::hash_slot_of(partition)));
    }
    blocking_client a{guarded_options({all.servers[2].address(), all.servers[1].address()})};
    std::vector<lease> held;
    std::set<std::string> masters;
    while (held.size() != 64) {
        held.push_back(a.acquire(std::to_string(held.size())));
        masters.insert(held.back().report().nodes.at(0).address);
    }
    BOOST_TEST(masters.size() == 3U);
    BOOST_TEST(a.health().size() == 3U);

    const std::size_t slot = slot_of("0");
    const std::size_t from = all.master(slot);
    const std::size_t to = from == 0 ? 1 : 0; // Which then raises its epoch.
    all.start_migration(slot, from, to);
    all.complete_migration(slot, from, to);
    BOOST_TEST(a.acquire("0").report().nodes.at(0).address == all.servers[to].address());
    for (const lease& each : held)
        BOOST_TEST(each.valid() == (slot_of(std::string{each.name()}) != slot));
}

BOOST_AUTO_TEST_CASE(a_single_endpoint_in_cluster_mode_works_or_is_refused_with_the_cause,
                     *boost::unit_test::precondition(has_clusters)) {
    const support::scratch_folder folder;
    const support::loopback_socket bus;
    const support::redis_server hidden{
        {"--cluster-enabled", "yes", "--cluster-config-file", folder / "nodes", "--cluster-port",
         std::to_string(bus.reserve_port()), "--cluster-announce-port", "1"}};
    const std::string front = proxies.emplace_back(hidden.port()).address();
    client a{thread, guarded_options({front})};
    BOOST_TEST(mentions(try_acquire(a, "lock").report().message(), "no master has hash slot"));
    hidden.command({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
    BOOST_TEST(acquire(a, "lock").valid());

    const support::redis_server plain;
    client mixed{thread, options({front, plain.address()})};
    BOOST_TEST(mentions(acquire(mixed, "lock").report().message(), "cluster mode beside others"));
    hidden.command({"ACL", "SETUSER", "default", "-info", "-cluster"});
    client denied{thread, options({front})};
    BOOST_TEST(mentions(acquire(denied, "lock").report().message(), "to CLUSTER NODES"));
}

BOOST_AUTO_TEST_CASE(sentinels_and_their_master_take_tls_and_a_password_each) {
    const support::certificates files;
    const support::secured_server master{files, {"--requirepass", "hunter1"}};
    const std::string tls_port = master.tls_address("").substr("rediss://:"sv.size());
    std::ofstream{files.folder / "sentinel.conf"}
        << "requirepass hunter2\ntls-replication yes\nsentinel monitor locks 127.0.0.1 " << tls_port
        << " 1\nsentinel auth-pass locks hunter1\n";
    const support::secured_server sentinel{files, {files.folder / "sentinel.conf", "--sentinel"}};
    const auto attempt = [&](const std::string& password, const std::string& parameters) {
        client_options given =
            options({fmt::format("rediss+sentinel://:{}@{}/locks{}", password,
                                 sentinel.tls_address().substr("rediss://"sv.size()), parameters)});
        given.tls = {.ca_file = files.authority, .server_name = "localhost"};
        client locks{thread, given};
        return acquire(locks, "lock").report().message();
    };
    BOOST_TEST(mentions(attempt("hunter1", ""), "as ?sentinel_password="));
    BOOST_TEST(
        mentions(attempt("hunter2", "?sentinel_password=hunter2"), "refused the credentials"));
    const std::string granted = attempt("hunter1", "?sentinel_password=hunter2");
    BOOST_TEST(mentions(granted, "granted"));
    BOOST_TEST(!mentions(granted, "hunter"));
    BOOST_TEST(log_lines_with("hunter") == 0);
}

BOOST_AUTO_TEST_CASE(a_backup_is_no_replica_even_after_a_restart_from_its_snapshot) {
    const support::scratch_folder folder;
    support::redis_server master{{"--repl-diskless-sync-delay", "0"}};
    client a = connect(guarded_options({master.address()}));
    const lease held = acquire(a, "lock");
    BOOST_TEST_REQUIRE(support::process({"sh", "-c", "redis-cli -p $0 --rdb $1 >/dev/null 2>&1",
                                         std::to_string(master.port()), folder / "backup"})
                           .wait() == 0);
    BOOST_TEST(acquire(a, "other").valid());
    BOOST_TEST(held.valid());
    master.command({"SAVE"});
    master.restart();
    BOOST_TEST(acquire(a, "third").valid());
    BOOST_TEST(a.health()[0].failover.kind == witness_kind::none);
}

BOOST_AUTO_TEST_CASE(
    a_master_stops_while_its_one_replica_is_frozen_and_the_released_acl_is_enough) {
    deployment all{{deployment::kind::replicas}};
    support::allow_as_documented(all.servers[0], REDLOCK_ROOT "/docs/connections.md");
    client_options given = guarded_options({"redlock:PASSWORD@" + all.address()});
    given.key_prefix = "lock:";
    client a = connect(given);
    all.servers[1].freeze();
    BOOST_TEST_REQUIRE(becomes(a, 0, node_state::unconfirmed));
    BOOST_TEST(
        mentions(try_acquire(a, "lock").report().message(), "0 of its 1 replicas follow it"));
    given.nodes[0] += "?replicas=0";
    client told = connect(given);
    BOOST_TEST(try_acquire(told, "other").valid());
    all.servers[1].thaw();
    BOOST_TEST(acquire(a, "lock").valid());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
