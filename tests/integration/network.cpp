#include "integration/common.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(network_tests, live_nodes)

BOOST_AUTO_TEST_CASE(no_call_waits_for_a_frozen_node_and_it_keeps_no_key) {
    client a = connect();
    nodes[2].freeze();
    for (int cycle = 0; cycle != 200; ++cycle) {
        lease held = try_acquire(a, std::to_string(cycle));
        BOOST_TEST_REQUIRE(release(held) == release_status::released);
    }
    nodes[2].thaw();
    a.async_inspect("any", asio::use_future).get();
    BOOST_TEST(nodes[2].info("cmdstat_set").starts_with("calls=200,"));
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_CASE(more_output_than_a_socket_takes_arrives_whole) {
    client a = connect(lasting_options());
    nodes[2].freeze();
    std::vector<lease> leases;
    while (leases.size() != 2000)
        leases.push_back(acquire(a, std::to_string(leases.size()) + std::string(8000, 'x')));
    nodes[2].thaw();
    BOOST_TEST(wait_until([&] { return copies_of(leases.back()) == 3; }));
}

BOOST_AUTO_TEST_CASE(a_frozen_majority_fails_calls_within_the_node_timeout) {
    client_options brisk = options();
    brisk.node_timeout = 2s;
    brisk.ttl = brisk.max_ttl = 10h;
    client a = connect(brisk);
    lease held = acquire(a, "held");
    nodes[0].freeze();
    nodes[1].freeze();
    BOOST_TEST(acquire(a, "lock", {.timeout = 10ms}).report().code == errc::timed_out);
    BOOST_TEST(release(held) == release_status::unconfirmed);
    BOOST_TEST(try_acquire(a, "lock").report().code == errc::no_quorum);
    nodes[0].thaw();
    nodes[1].thaw();
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
}

BOOST_AUTO_TEST_CASE(nodes_that_are_down_or_unknown_at_the_start_hold_nothing_up) {
    nodes[2].kill();
    // A label of this length is refused before any name server is asked.
    const words addresses{"localhost:" + std::to_string(nodes[0].port()), nodes[1].address(),
                          nodes[2].address(), std::string(64, 'x') + ".invalid",
                          nodes.emplace_back().address()};
    client a{thread.get_executor(), options(addresses)};
    BOOST_TEST(try_acquire(a, "lock").valid());
    BOOST_TEST(becomes(a, 3, node_state::unreachable));
    BOOST_TEST(becomes(a, 2, node_state::unreachable));
    nodes[2].start();
    BOOST_TEST(becomes(a, 2, node_state::voting));
    BOOST_TEST(log_lines_with(nodes[2].address() + " is unreachable") == 1);
    BOOST_TEST(log_lines_with(nodes[2].address() + " is voting") == 1);
}

BOOST_AUTO_TEST_CASE(replies_slower_than_the_validity_are_too_slow) {
    client a = connect(options(through_proxies()));
    for (support::fault_proxy& proxy : proxies)
        proxy.delay_replies(400ms);
    const lease held = try_acquire(a, "slow", {.auto_renew = false});
    BOOST_TEST(held.valid());
    BOOST_TEST(held.remaining() < 9500ms);
    BOOST_TEST(try_acquire(a, "too slow", {.ttl = 300ms}).report().code == errc::too_slow);
}

BOOST_AUTO_TEST_CASE(a_cancelled_acquire_is_unlocked_where_it_was_never_answered) {
    client a = connect(lasting_options(through_proxies()));
    for (support::fault_proxy& proxy : proxies)
        proxy.replies(flow::hold);
    asio::cancellation_signal signal;
    std::future<lease> cancelled = a.async_acquire(
        "lock", with_report(asio::bind_cancellation_slot(signal.slot(), asio::use_future)));
    BOOST_TEST_REQUIRE(wait_until([&] { return locks() == 3; }));
    asio::post(thread, [&] { signal.emit(asio::cancellation_type::total); });
    BOOST_CHECK_EXCEPTION((void)cancelled.get(), error, [](const error& ended) {
        return ended.code() == asio::error::operation_aborted && ended.report().nodes.size() == 3;
    });
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
}

BOOST_AUTO_TEST_CASE(the_late_clean_up_of_one_attempt_spares_the_next) {
    client a = connect(lasting_options(through_proxies()));
    for (support::fault_proxy& proxy : proxies)
        proxy.requests(flow::hold);
    asio::cancellation_signal signal;
    std::future<lease> cancelled = a.async_acquire(
        "lock", with_report(asio::bind_cancellation_slot(signal.slot(), asio::use_future)));
    for (support::fault_proxy& proxy : proxies)
        BOOST_TEST_REQUIRE(wait_until([&] { return proxy.holds("SET"); }));
    asio::post(thread, [&] { signal.emit(asio::cancellation_type::total); });
    BOOST_CHECK_EXCEPTION((void)cancelled.get(), error, [](const error& ended) {
        return ended.code() == asio::error::operation_aborted;
    });

    for (std::size_t node = 0; node != 3; ++node) {
        support::fault_proxy& proxy = proxies[node];
        BOOST_TEST_REQUIRE(wait_until([&] { return proxy.holds("'DEL', unpack"); }));
        proxy.cut();
        proxy.requests(flow::pass);
        // Until the client has noticed the cut, it would send the next attempt into it.
        BOOST_TEST_REQUIRE(wait_until([&] { return proxy.connections_accepted() == 2; }));
        BOOST_TEST_REQUIRE(becomes(a, node, node_state::voting));
    }
    const lease held = acquire(a, "lock");
    BOOST_TEST_REQUIRE(wait_until([&] { return copies_of(held) == 3; }));

    // No renewal is due, so only the clean-up runs MGET.
    for (std::size_t node = 0; node != 3; ++node) {
        const std::string before = nodes[node].info("cmdstat_mget");
        proxies[node].deliver_cut();
        BOOST_TEST(wait_until([&] { return nodes[node].info("cmdstat_mget") != before; }));
    }
    BOOST_TEST(copies_of(held) == 3);
}

BOOST_AUTO_TEST_CASE(garbage_from_a_node_costs_one_connection) {
    const client a = connect(options(through_proxies()));
    for (const std::string& garbage :
         {"+OK\r\n"s, "HTTP/1.1 400 Bad Request\r\n"s, "*99999999\r\n"s,
          "$999999999\r\n" + std::string(200'000, 'x')}) {
        const std::size_t before = proxies[2].connections_accepted();
        proxies[2].inject_reply(garbage);
        BOOST_TEST(wait_until([&] { return proxies[2].connections_accepted() > before; }));
        BOOST_TEST(becomes(a, 2, node_state::voting));
    }
    BOOST_TEST(log_lines_with("is it a Redis server?") == 4);
}

BOOST_AUTO_TEST_CASE(an_application_that_blocks_its_own_loop_gets_no_node_blamed) {
    client_options brisk = options(through_proxies());
    brisk.node_timeout = 2s;
    client a = connect(brisk);
    std::future<lease> pending;
    asio::post(thread, asio::use_future([&] {
                   pending = start_acquire(a, "lock");
                   asio::post(thread, [] { std::this_thread::sleep_for(3s); });
               }))
        .get();
    BOOST_TEST(pending.get().valid());
    a.async_inspect("lock", asio::use_future).get();
    BOOST_TEST(log_lines_with("unreachable") == 0);
    BOOST_TEST(proxies[0].connections_accepted() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
