#include "integration/common.hpp"

#include "support/certificates.hpp"
#include "support/documents.hpp"

#include <fstream>
#include <sstream>

namespace redlock::integration {

struct secured_node : live_nodes {
    secured_node() : live_nodes{0} {}

    report attempt(const std::string& address, const tls_options& tls) {
        client_options given = options({address});
        given.tls = tls;
        client locks{thread.get_executor(), given};
        lease tried = try_acquire(locks, "lock");
        report said = tried.report();
        release(tried);
        return said;
    }

    support::certificates files;
    support::secured_server node{files};
    tls_options trusting{.ca_file = files.authority};
};

BOOST_FIXTURE_TEST_SUITE(connections_tests, secured_node)

BOOST_AUTO_TEST_CASE(tls_checks_the_chain_and_the_name) {
    BOOST_TEST(!attempt(node.tls_address(), trusting).code);
    const report unknown = attempt(node.tls_address(), {});
    BOOST_TEST(unknown.code == errc::misconfigured);
    BOOST_TEST(mentions(unknown.message(), "its certificate is not trusted"));
    BOOST_TEST(mentions(attempt(node.tls_address("127.0.0.1"), trusting).message(),
                        "IP address mismatch"));
    BOOST_TEST(mentions(
        attempt(node.tls_address(), {.ca_file = files.authority, .server_name = "other"}).message(),
        "hostname mismatch"));
    BOOST_TEST(!attempt(node.tls_address("127.0.0.1"),
                        {.ca_file = files.authority, .server_name = "localhost"})
                    .code);
}

BOOST_AUTO_TEST_CASE(tls_names_the_server_and_sends_no_password_before_it_is_trusted) {
    support::fault_proxy proxy{node.server().port()};
    proxy.requests(flow::hold);
    const client locks{thread.get_executor(),
                       options({"rediss://:hunter2@localhost:" + std::to_string(proxy.port())})};
    BOOST_TEST(wait_until([&] { return proxy.holds("localhost"); }));
    BOOST_TEST(!proxy.holds("hunter2"));
}

BOOST_AUTO_TEST_CASE(a_client_certificate_is_given_where_it_is_needed) {
    node.server().command({"CONFIG", "SET", "tls-auth-clients", "yes"});
    BOOST_TEST(mentions(attempt(node.tls_address(), trusting).message(), "certificate"));
    BOOST_TEST(!attempt(node.tls_address(), {files.authority, files.certificate, files.key}).code);
}

BOOST_AUTO_TEST_CASE(a_tls_name_may_end_with_a_dot) {
    BOOST_TEST(
        !attempt(node.tls_address(), {.ca_file = files.authority, .server_name = "localhost."})
             .code);
}

BOOST_AUTO_TEST_CASE(renewed_tls_files_are_read_at_the_next_connection) {
    const support::certificates outdated;
    client_options given = options({node.tls_address()});
    given.tls.ca_file = outdated.authority;
    const client locks{thread, given};
    BOOST_TEST_REQUIRE(becomes(locks, 0, node_state::misconfigured));
    std::ofstream{outdated.authority} << "half written";
    std::ofstream{outdated.authority} << std::ifstream{files.authority}.rdbuf();
    BOOST_TEST(becomes(locks, 0, node_state::voting));
}

BOOST_AUTO_TEST_CASE(tls_is_never_dropped_silently) {
    BOOST_CHECK_THROW(attempt(node.server().address(), trusting), error);
    BOOST_CHECK_THROW(attempt(node.tls_address(), {.ca_file = files.folder / "missing"}), error);
    BOOST_CHECK_THROW(
        attempt(node.tls_address(), {files.authority, files.certificate, files.folder / "ca.key"}),
        error);
    const std::string other_kind = files.folder / "ed25519.key";
    BOOST_TEST_REQUIRE(
        support::process({"openssl", "genpkey", "-algorithm", "ed25519", "-out", other_kind})
            .wait() == 0);
    BOOST_CHECK_THROW(attempt(node.tls_address(), {files.authority, files.certificate, other_kind}),
                      error);
    BOOST_TEST(mentions(attempt(node.tls_address().substr(9), {}).message(), "rediss://"));
}

BOOST_AUTO_TEST_CASE(
    tls_carries_large_batches_and_notices_on_several_threads_through_reconnections) {
    asio::thread_pool threads{3};
    client_options given = lasting_options({node.tls_address()});
    given.tls = trusting;
    client a{threads.get_executor(), given};
    for (int round = 0; round != 3; ++round) {
        std::vector<std::future<lease>> pending;
        while (pending.size() != 1000)
            pending.push_back(a.async_acquire(
                std::string(1000, 'x') + std::to_string(pending.size() % 500), asio::use_future));
        // Each must be granted. Whether a hand-off is renewed within its 2 s is a matter of speed.
        for (std::future<lease>& each : pending)
            BOOST_CHECK_NO_THROW((void)each.get());
        node.server().command({"CLIENT", "KILL", "TYPE", "normal"});
    }
}

BOOST_AUTO_TEST_CASE(a_unix_socket_takes_a_user_and_a_database) {
    node.server().command({"ACL", "SETUSER", "ann", "on", ">p@w", "~*", "+@all"});
    client a = connect(options({"unix://ann:p@w@" + node.unix_address().substr(7) + "?db=3"}));
    const lease held = acquire(a, "lock");
    BOOST_TEST(held.report().holder.value().ip == "127.0.0.1");
    BOOST_TEST(node.server().command({"EXISTS", "lock"}, {{"SELECT", "3"}}) == "1");
    BOOST_TEST(mentions(node.server().command({"CLIENT", "LIST"}), "user=ann"));
}

bool has_ipv6(boost::unit_test::test_unit_id /*test*/) {
    std::ostringstream addresses;
    addresses << std::ifstream{"/proc/net/if_inet6"}.rdbuf();
    return addresses.str().find("00000000000000000000000000000001") != std::string::npos;
}

BOOST_AUTO_TEST_CASE(ipv6_works, *boost::unit_test::precondition(has_ipv6)) {
    const support::redis_server both{{"--bind", "127.0.0.1", "::1"}};
    BOOST_TEST(attempt("[::1]:" + std::to_string(both.port()), {}).holder.value().ip == "::1");
}

BOOST_AUTO_TEST_CASE(credentials_are_asked_for_at_each_connection_and_never_shown) {
    const auto rotate = [&](int token) {
        node.server().command({"ACL", "SETUSER", "ann", "reset", "on",
                               ">hunter" + std::to_string(token), "~*", "+@all"});
        node.server().command({"CLIENT", "KILL", "USER", "ann"});
    };
    const auto token = std::make_shared<std::atomic<int>>(1);
    client_options given = options({node.server().address()});
    given.credentials = [token](std::string_view) {
        if (*token == 0)
            throw std::runtime_error{"hunter0 has expired"};
        return credentials{"ann", "hunter" + std::to_string(*token)};
    };
    rotate(1);
    client a = connect(given);
    *token = 0;
    rotate(2);
    BOOST_TEST(wait_until([&] { return log_lines_with("the credentials callback threw") != 0; }));
    *token = 2;
    BOOST_TEST(acquire(a, "lock").valid());
    BOOST_TEST(log_lines_with("hunter") == 0);
}

/// Uses every script, and so every command.
void use_everything(blocking_client& locks, const support::redis_server& server) {
    lease held = locks.acquire("a", {.fence = true});
    auto next =
        std::async(std::launch::async, [&] { return locks.acquire("a", {.shared = true}); });
    // The third look comes after the subscription, if there is to be one.
    BOOST_TEST_REQUIRE(wait_until([&] {
        return server.info("cmdstat_zcard").starts_with("calls=") &&
               std::stoi(server.info("cmdstat_zcard").substr(6)) >= 3;
    }));
    locks.extend(held);
    locks.release(held);
    const lease reading = next.get();
    locks.extend(reading);
    BOOST_TEST(locks.list().size() == 1U);
    BOOST_TEST(locks.break_lock("a").holder.has_value());
    lease moving = locks.acquire("b");
    BOOST_TEST(locks.adopt(locks.export_lease(moving)).valid());
}

BOOST_AUTO_TEST_CASE(the_documented_acl_is_enough_and_all_of_it_is_used) {
    const words acl =
        support::allow_as_documented(node.server(), REDLOCK_ROOT "/docs/connections.md");

    client_options given =
        guarded_options({"redis://redlock:PASSWORD@" + node.server().address() + "/1"});
    given.key_prefix = "lock:";
    blocking_client locks{given};
    use_everything(locks, node.server());
    BOOST_TEST(node.server().command({"ACL", "LOG"}) == "");
    for (const std::string& word : acl) {
        if (word.starts_with('+'))
            BOOST_TEST(node.server().info("cmdstat_" + word.substr(1)) != "",
                       word << " is not needed");
    }
}

BOOST_AUTO_TEST_CASE(a_managed_server_without_these_commands_and_with_eviction_works) {
    for (const words& removed :
         {words{"CONFIG", "CLIENT", "SCRIPT"}, words{"SUBSCRIBE", "PUBLISH"}}) {
        words arguments{"--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru"};
        for (const std::string& command : removed)
            arguments.insert(arguments.end(), {"--rename-command", command, ""});
        const support::redis_server managed{arguments};
        blocking_client locks{guarded_options({managed.address()})};
        use_everything(locks, managed);
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
