#include "integration/common.hpp"

#include "support/certificates.hpp"

#include <fstream>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(servers_tests, live_nodes)

words with_url_parts(words addresses, const std::string& before, const std::string& after = "") {
    for (std::string& address : addresses)
        address.insert(0, "redis://" + before).append(after);
    return addresses;
}

/// The message of a try that must fail as misconfigured.
std::string misconfiguration(live_nodes& scene, const words& addresses) {
    client locks{scene.thread.get_executor(), scene.options(addresses)};
    const report refused = acquire(locks, "lock").report();
    BOOST_TEST(refused.code == errc::misconfigured);
    return refused.message();
}

BOOST_AUTO_TEST_CASE(a_dead_majority_is_no_quorum_with_each_nodes_answer) {
    nodes[0].kill();
    nodes[1].kill();
    client a{thread.get_executor(), options()};
    const report refused = try_acquire(a, "lock").report();
    BOOST_TEST(refused.code == errc::no_quorum);
    BOOST_TEST(
        mentions(refused.message(), nodes[0].address() + " unreachable (Connection refused)"));
    BOOST_TEST(mentions(refused.message(), nodes[2].address()));
}

BOOST_AUTO_TEST_CASE(refused_credentials_are_a_misconfiguration_and_are_never_shown) {
    const words wrong = with_url_parts(nodes.addresses(), ":hunter2@");
    on_all({"CONFIG", "SET", "requirepass", "right"});
    const std::string message = misconfiguration(*this, wrong);
    BOOST_TEST(mentions(message, "refused the credentials"));
    BOOST_TEST(mentions(misconfiguration(*this, nodes.addresses()), "needs a password"));

    // This server quotes the arguments of a command that it does not know.
    const support::redis_server no_auth{{"--rename-command", "AUTH", ""}};
    const std::string quoted =
        misconfiguration(*this, with_url_parts({no_auth.address()}, ":hunter2@"));
    BOOST_TEST(!mentions(message + quoted, "hunter2"));
    BOOST_TEST(log_lines_with("hunter2") == 0);
}

BOOST_AUTO_TEST_CASE(a_sentinel_and_a_master_are_not_taken_for_each_other) {
    const support::scratch_folder folder;
    std::ofstream{folder / "sentinel.conf"}.flush();
    const support::redis_server sentinel{{folder / "sentinel.conf", "--sentinel"}};
    BOOST_TEST(mentions(misconfiguration(*this, {sentinel.address()}), "write redis+sentinel://"));
    BOOST_TEST(
        mentions(misconfiguration(*this, {"redis+sentinel://" + nodes[0].address() + "/locks"}),
                 "is not a Sentinel"));
}

BOOST_AUTO_TEST_CASE(one_server_under_two_addresses_votes_once) {
    const std::string alias = proxies.emplace_back(nodes[0].port()).address();
    for (const char* permission : {"+info", "-info"}) {
        on_all({"ACL", "SETUSER", "default", permission});
        BOOST_TEST(
            mentions(misconfiguration(*this, {nodes[0].address(), alias}), "the same server as"));
    }
    on_all({"ACL", "SETUSER", "default", "+info"});
    BOOST_TEST(
        mentions(misconfiguration(*this, {nodes[0].address(), alias + "/1"}), "the same server"));
}

BOOST_AUTO_TEST_CASE(a_database_that_does_not_exist_writes_nothing_anywhere) {
    BOOST_TEST(mentions(misconfiguration(*this, with_url_parts(nodes.addresses(), "", "/99")),
                        "DB index"));
    BOOST_TEST(nodes[0].command({"DBSIZE"}) == "0");
}

BOOST_AUTO_TEST_CASE(a_forbidden_name_does_not_spoil_its_batch) {
    on_all({"ACL", "SETUSER", "default", "resetkeys", "~ok:*", "~__redlock__:*"});
    client a = connect();
    std::future<lease> forbidden;
    std::future<lease> allowed;
    asio::post(thread, asio::use_future([&] {
                   forbidden = start_acquire(a, "other", {.fence = true});
                   allowed = start_acquire(a, "ok:1", {.fence = true});
               }))
        .get();
    BOOST_TEST(mentions(forbidden.get().report().message(), "NOPERM"));
    BOOST_TEST(allowed.get().valid());
}

BOOST_AUTO_TEST_CASE(a_command_that_is_denied_inside_a_script_ends_a_wait_and_shows_in_a_listing) {
    blocking_client a{options()};
    const lease held = a.acquire("lock");
    on_all({"ACL", "SETUSER", "default", "-getrange", "-scan"});
    const auto is_denial = [](const error& why) {
        return why.code() == errc::misconfigured && mentions(why.what(), "it replied");
    };
    BOOST_CHECK_EXCEPTION(static_cast<void>(a.acquire("lock")), error, is_denial);
    BOOST_CHECK_EXCEPTION(static_cast<void>(a.list()), error, is_denial);
}

BOOST_AUTO_TEST_CASE(a_waiter_whose_subscription_reached_a_replica_moves_it_to_the_master) {
    nodes[1].command({"REPLICAOF", "127.0.0.1", std::to_string(nodes[0].port())});
    support::fault_proxy& name = proxies.emplace_back(nodes[0].port());
    client a = connect(options({nodes[0].address()}));
    client b = connect(options({name.address()}));
    lease held = acquire(a, "lock");
    name.retarget(nodes[1].port());
    std::future<lease> waiting = start_acquire(b, "lock");
    BOOST_TEST(wait_until([&] { return name.connections_accepted() > 3; }));
    name.retarget(nodes[0].port());
    BOOST_TEST(wait_until([&] { return !nodes[0].command({"PUBSUB", "CHANNELS"}).empty(); }));
    held.release();
    BOOST_TEST(waiting.get().valid());
}

BOOST_AUTO_TEST_CASE(a_full_server_is_not_busy_and_still_renews_and_releases) {
    client a = connect();
    lease held = acquire(a, "held");
    BOOST_TEST_REQUIRE(wait_until([&] { return copies_of(held) == 3; }));
    on_all({"CONFIG", "SET", "maxmemory", "1"});
    for (const bool fence : {false, true}) {
        const report refused = try_acquire(a, "lock", {.fence = fence}).report();
        BOOST_TEST(refused.code == errc::no_quorum);
        BOOST_TEST(mentions(refused.message(), "OOM"));
    }
    held.async_extend(asio::use_future).get();
    BOOST_TEST(release(held) == release_status::released);
    on_all({"FLUSHALL"});
    BOOST_TEST(becomes(client{thread, options()}, 0, node_state::unwritable));
}

BOOST_AUTO_TEST_CASE(flushing_scripts_under_load_is_invisible) {
    client a = connect();
    const std::jthread flusher{[&](const std::stop_token& done) {
        for (std::size_t turn = 0; !done.stop_requested(); ++turn)
            nodes[turn % 3].command({"SCRIPT", "FLUSH"});
    }};
    for (int cycle = 0; cycle != 500; ++cycle) {
        lease held = try_acquire(a, "lock", {.fence = cycle % 2 == 0});
        held.async_extend(asio::use_future).get();
        BOOST_TEST_REQUIRE(release(held) == release_status::released);
    }
    BOOST_TEST(wait_until([&] { return locks() == 0; }, 5s));
}

BOOST_AUTO_TEST_CASE(killed_connections_come_back_to_the_right_user_and_database) {
    on_all({"ACL", "SETUSER", "app", "on", ">p@ss", "~*", "+@all"});
    client a = connect(options(with_url_parts(nodes.addresses(), "app:p@ss@", "/3")));
    for (int turn = 0; turn != 50; ++turn) {
        on_all({"CLIENT", "KILL", "USER", "app"});
        BOOST_TEST_REQUIRE(acquire(a, "lock").valid());
    }

    on_all({"ACL", "SETUSER", "app", "resetpass", ">next"});
    on_all({"CLIENT", "KILL", "USER", "app"});
    BOOST_TEST(becomes(a, 0, node_state::misconfigured));
    on_all({"ACL", "SETUSER", "app", ">p@ss"});
    for (std::size_t node = 0; node != 3; ++node) {
        BOOST_TEST(becomes(a, node, node_state::voting));
        BOOST_TEST(nodes[node].command({"DBSIZE"}) == "0");
    }
    BOOST_TEST(try_acquire(a, "lock").valid());
}

BOOST_AUTO_TEST_CASE(a_server_that_closes_idle_connections_is_invisible) {
    on_all({"CONFIG", "SET", "timeout", "1"});
    client_options quiet = options(through_proxies());
    quiet.health_check_interval = 1h;
    client a = connect(quiet);
    BOOST_TEST_REQUIRE(wait_until([&] { return proxies[0].connections_accepted() >= 7; }, 60s));
    BOOST_TEST(try_acquire(a, "lock").valid());
    BOOST_TEST(log_lines_with("unreachable") == 0);
}

BOOST_AUTO_TEST_CASE(a_server_at_maxclients_joins_when_it_has_room) {
    support::redis_server small{{"--maxclients", "1"}};
    BOOST_TEST_REQUIRE(wait_until([&] { return small.command({"PING"}) == "PONG"; }));
    std::optional<client> occupant = connect(options({small.address()}));
    client a{thread.get_executor(), options({small.address()})};
    BOOST_TEST(try_acquire(a, "lock").report().code == errc::no_quorum);
    occupant.reset();
    BOOST_TEST(acquire(a, "lock").valid());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
