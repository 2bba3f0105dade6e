#include "integration/common.hpp"

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(locking_tests, live_nodes)

BOOST_AUTO_TEST_CASE(a_lock_excludes_others_names_its_holder_and_passes_on) {
    client a{thread.get_executor(), options()};
    client b = connect();
    lease held = acquire(a, "lock", {.task = "nightly"});
    BOOST_TEST_REQUIRE(held.valid());
    BOOST_TEST(wait_until([&] { return copies_of(held) == 3; }));

    const lease refused = b.async_try_acquire("lock", asio::use_future).get();
    BOOST_TEST(!refused);
    BOOST_TEST(refused.report().code == errc::busy);
    for (const holder& seen : {refused.report().holder.value(),
                               b.async_inspect("lock", asio::use_future).get().holder.value()}) {
        BOOST_TEST(seen.ip == "127.0.0.1");
        BOOST_TEST(seen.task == "nightly");
        BOOST_TEST(seen.process_id == ::getpid());
    }
    BOOST_TEST(acquire(b, "lock", {.timeout = 1s}).report().code == errc::busy);

    std::future<lease> next = start_acquire(b, "lock");
    BOOST_TEST(release(held) == release_status::released);
    BOOST_TEST(!held.valid());
    BOOST_TEST(release(held) == release_status::not_held);
    BOOST_TEST(next.get().valid());
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
}

BOOST_AUTO_TEST_CASE(a_plain_set_nx_and_the_library_exclude_each_other) {
    client_options prefixed = options();
    prefixed.key_prefix = "app:";
    client a = connect(prefixed);
    on_all({"SET", "app:theirs", "token", "NX", "PX", "60000"});
    BOOST_TEST(try_acquire(a, "theirs").report().holder.value().value == "token");

    const lease held = acquire(a, "ours");
    BOOST_TEST(held.name() == "ours");
    a.async_inspect("ours", asio::use_future).get();
    for (const support::redis_server& node : nodes)
        BOOST_TEST(node.command({"SET", "app:ours", "token", "NX", "PX", "60000"}) == "(nil)");
}

BOOST_AUTO_TEST_CASE(names_are_just_names) {
    client a = connect();
    for (const std::string& name :
         {"a b"s, "%s%n"s, "a\r\nFLUSHALL\r\n"s, "a\0b"s, "a\0c"s, "{a}{}"s, "订单:42"s, "\xff"s,
          std::string(max_name_size, 'x')}) {
        lease held = try_acquire(a, name, {.task = name.substr(0, max_task_size), .fence = true});
        BOOST_TEST(wait_until([&] { return copies_of(held) == 3; }));
        held.async_extend(asio::use_future).get();
        const report busy = try_acquire(a, name).report();
        BOOST_TEST(busy.name == name);
        BOOST_TEST(busy.holder.value().task == name.substr(0, max_task_size));
        BOOST_TEST(busy.message().find_first_of("\r\n\0"s) == std::string::npos);
        BOOST_TEST(release(held) == release_status::released);
    }
}

BOOST_AUTO_TEST_CASE(keys_that_are_no_locks_are_a_conflict_and_are_left_alone) {
    client a = connect();
    on_all({"SET", "text", std::string(1'000'000, 'x')});
    on_all({"RPUSH", "list", "item"});
    BOOST_TEST(acquire(a, "text").report().code == errc::name_conflict);
    BOOST_TEST(acquire(a, "list", {.fence = true}).report().code == errc::name_conflict);
    BOOST_TEST(locks() == 6U);
}

BOOST_AUTO_TEST_CASE(of_simultaneous_tries_exactly_one_wins) {
    std::vector<client> rivals;
    while (rivals.size() != 3) {
        rivals.push_back(connect(options(through_proxies())));
        for (std::size_t node = 0; node != 3; ++node) {
            if (node + 1 != rivals.size())
                proxies[proxies.size() - 3 + node].requests(flow::hold);
        }
    }
    // Each try reaches one node first, so the vote splits three ways.
    std::vector<std::future<lease>> tries;
    tries.reserve(rivals.size());
    for (client& each : rivals)
        tries.push_back(each.async_try_acquire("lock", asio::use_future));
    BOOST_TEST_REQUIRE(wait_until([&] { return locks() == 3; }));
    for (support::fault_proxy& proxy : proxies)
        proxy.requests(flow::pass);

    const std::array leases{tries[0].get(), tries[1].get(), tries[2].get()};
    BOOST_TEST(std::ranges::count_if(leases, &lease::valid) == 1);
}

BOOST_AUTO_TEST_CASE(fences_rise_and_leave_a_bounded_number_of_keys) {
    client a = connect();
    client b = connect();
    std::vector<std::uint64_t> fences;
    for (int turn = 0; turn != 100; ++turn)
        fences.push_back(acquire(turn % 2 == 0 ? a : b, "lock", {.fence = true}).fence());
    BOOST_TEST((std::ranges::adjacent_find(fences, std::greater_equal{}) == fences.end()));

    for (int batch = 0; batch != 100; ++batch) {
        std::vector<std::future<lease>> leases;
        for (int i = 0; i != 1000; ++i)
            leases.push_back(start_acquire(a, std::to_string((batch * 1000) + i), {.fence = true}));
        BOOST_TEST_REQUIRE(
            std::ranges::all_of(leases, [](auto& each) { return each.get().valid(); }));
    }
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
    BOOST_TEST(nodes[0].command({"DBSIZE"}) == "3");
    BOOST_TEST(nodes[0].command({"HLEN", "__redlock__:fences"}) == "1024");
}

BOOST_AUTO_TEST_CASE(a_fence_passes_a_counter_that_is_ahead_of_the_clock_with_every_digit) {
    client a = connect();
    on_all({"HSET", "__redlock__:fences", std::to_string(0xCBF43926U % 1024), "9000000000000001"});
    BOOST_TEST(acquire(a, "123456789", {.fence = true}).fence() == 9000000000000002U);
    client b = connect();
    BOOST_TEST(acquire(b, "123456789", {.fence = true}).fence() == 9000000000000003U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
