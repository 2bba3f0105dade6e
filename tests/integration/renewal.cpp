#include "integration/common.hpp"

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(renewal_tests, live_nodes)

BOOST_AUTO_TEST_CASE(a_lease_outlives_its_ttl_and_is_repaired) {
    client a = connect();
    const lease held = acquire(a, "lock", {.ttl = 2s});
    BOOST_TEST_REQUIRE(wait_until([&] { return copies_of(held) == 3; }));
    nodes[2].command({"DEL", "lock"});
    BOOST_TEST(!wait_until([&] { return !held.valid(); }, 3s));
    BOOST_TEST(copies_of(held) == 3);
}

BOOST_AUTO_TEST_CASE(a_holder_whose_traffic_is_swallowed_is_told_before_another_acquires) {
    client a = connect(options(through_proxies()));
    client b = connect();
    lease held = acquire(a, "lock", {.ttl = 2s, .fence = true});
    std::future<void> told = held.async_wait_lost(asio::use_future);
    for (support::fault_proxy& proxy : proxies)
        proxy.requests(flow::swallow);

    const lease taken = acquire(b, "lock", {.fence = true});
    BOOST_TEST(!held.valid());
    told.get();
    BOOST_TEST(held.report().code == errc::lost);
    BOOST_TEST(log_lines_with("\"lock\": the lease is lost") == 1);
    BOOST_TEST(taken.fence() > held.fence());

    for (support::fault_proxy& proxy : proxies) {
        proxy.requests(flow::pass); // First, or the new connection might be swallowed too.
        proxy.cut();
    }
    BOOST_TEST(release(held) == release_status::not_held);
    BOOST_TEST(acquire(a, "lock", {.timeout = 1s}).report().code == errc::busy);
    BOOST_TEST(copies_of(taken) >= 2);
}

BOOST_AUTO_TEST_CASE(of_ten_thousand_leases_only_the_one_whose_key_became_a_list_is_lost) {
    client a = connect();
    std::vector<std::future<lease>> pending;
    while (pending.size() != 10'000)
        pending.push_back(start_acquire(a, std::to_string(pending.size())));
    std::vector<lease> leases(pending.size());
    std::ranges::transform(pending, leases.begin(), &std::future<lease>::get);
    BOOST_TEST_REQUIRE(wait_until([&] { return copies_of(leases[5000]) == 3; }));
    on_all({"EVAL", "redis.call('DEL', KEYS[1]) redis.call('RPUSH', KEYS[1], 1)", "1", "5000"});

    leases[5000].async_wait_lost(asio::use_future).get();
    leases.back().async_extend(asio::use_future).get();
    BOOST_TEST(std::ranges::count_if(leases, &lease::valid) == 9999);
    leases.clear();
    BOOST_TEST(wait_until([&] { return locks() == 3; }));
    BOOST_TEST(nodes[0].command({"PTTL", "5000"}) == "-1");
}

BOOST_AUTO_TEST_CASE(ten_thousand_releases_in_the_middle_of_renewals_leave_nothing) {
    client a = connect(lasting_options());
    for (int cycle = 0; cycle != 10'000; ++cycle) {
        const lease held = acquire(a, "lock");
        if (cycle % 3 == 0)
            held.async_extend([](error_code) {});
    }
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
