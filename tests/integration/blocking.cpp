#include "integration/common.hpp"

#include <boost/asio/post.hpp>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(blocking_tests, live_nodes)

BOOST_AUTO_TEST_CASE(a_failure_throws_its_report_and_a_stop_request_ends_a_wait) {
    blocking_client a{options()};
    const lease held = a.acquire("lock", {.task = "first"});
    BOOST_TEST(a.try_acquire("lock").report().holder.value().task == "first");
    BOOST_CHECK_EXCEPTION(static_cast<void>(a.acquire("")), error, [](const error& why) {
        return why.report().code == errc::invalid_option;
    });

    const std::stop_source stop;
    auto waiting =
        std::async(std::launch::async, [&] { return a.acquire("lock", {}, stop.get_token()); });
    stop.request_stop();
    BOOST_CHECK_EXCEPTION((void)waiting.get(), error, [](const error& why) {
        return why.code() == asio::error::operation_aborted;
    });
}

BOOST_AUTO_TEST_CASE(
    a_lease_renews_while_its_thread_sleeps_and_is_released_by_the_end_of_the_client) {
    {
        blocking_client a{options()};
        const lease held = a.acquire("lock", {.ttl = 2s});
        BOOST_TEST(!wait_until([&] { return !held.valid(); }, 2500ms));
    }
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_CASE(a_blocking_call_inside_a_handler_throws_instead_of_hanging) {
    blocking_client a{options()};
    std::packaged_task<void()> inside{[&] { a.wait_ready(); }};
    std::future<void> result = inside.get_future();
    asio::post(a.async().get_executor(), [&] { inside(); });
    BOOST_CHECK_THROW(result.get(), std::system_error);
}

BOOST_AUTO_TEST_CASE(calls_complete_whoever_runs_the_loop_and_after_it_is_closed) {
    blocking_client a{options()};
    const auto call_unevenly = [&](int thread_number) {
        bool valid = true;
        for (int turn = 0; turn != 300; ++turn) {
            lease held = a.acquire(std::to_string((turn + thread_number) % 5));
            valid = valid && held.valid();
            if (turn % 3 != 0)
                a.release(held);
            std::this_thread::sleep_for(turn % 10 == thread_number ? 3ms : 0ms);
        }
        return valid;
    };
    std::array others{std::async(std::launch::async, call_unevenly, 1),
                      std::async(std::launch::async, call_unevenly, 2)};
    BOOST_TEST((others[0].get() && others[1].get() && call_unevenly(0)));
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
    a.async().async_close(asio::use_future).get();
    BOOST_CHECK_THROW(a.wait_ready(), error);
}

BOOST_AUTO_TEST_CASE(a_lease_moves_to_another_client_as_text_once) {
    std::string text;
    std::uint64_t first_fence = 0;
    {
        blocking_client a{options()};
        lease held = a.acquire("lock", {.fence = true});
        first_fence = held.fence();
        text = a.export_lease(held);
        BOOST_TEST(!held.valid());
    }
    blocking_client b{options()};
    const lease adopted = b.adopt(text, {.task = "heir"});
    BOOST_TEST(adopted.fence() > first_fence);
    BOOST_CHECK_EXCEPTION(static_cast<void>(b.adopt(text)), error,
                          [](const error& why) { return why.code() == errc::lost; });
    b.extend(adopted);
    BOOST_TEST(b.inspect("lock").holder.value().task == "heir");
}

BOOST_AUTO_TEST_CASE(listing_finds_locks_among_other_keys_under_a_prefix_that_looks_like_a_glob) {
    client_options prefixed = options();
    prefixed.key_prefix = "[a]*:";
    blocking_client a{prefixed};
    blocking_client other{options()};
    on_all({"EVAL", "for i = 1, 5000 do redis.call('SET', '[a]*:data' .. i, i) end", "0"});
    const std::array held{a.acquire("one", {.fence = true}), a.acquire("two"),
                          other.acquire("a:three")};
    BOOST_TEST_REQUIRE(wait_until([&] { return locks() == 15'009; }));
    nodes[0].kill();
    BOOST_TEST(a.list() == (words{"one", "two"}), boost::test_tools::per_element());
    BOOST_TEST(a.list("t?o") == words{"two"}, boost::test_tools::per_element());
    BOOST_TEST(nodes[1].info("cmdstat_scan") != "");
    nodes[1].kill();
    BOOST_CHECK_THROW(static_cast<void>(a.list()), error);
}

BOOST_AUTO_TEST_CASE(leaders_follow_each_other_with_rising_fences_and_are_observed) {
    client a = connect();
    client b = connect();
    election of_a{a, "leader"};
    election of_b{b, "leader"};
    report known = of_b.async_observe({}, asio::use_future).get();
    BOOST_TEST(!known.holder);

    lease term = of_a.async_campaign({.task = "a:80"}, asio::use_future).get();
    std::future<lease> next = of_b.async_campaign({.task = "b:80"}, asio::use_future);
    known = of_b.async_observe(known, asio::use_future).get();
    BOOST_TEST(known.holder.value().task == "a:80");

    BOOST_TEST(of_a.async_resign(term, asio::use_future).get() == release_status::released);
    const lease next_term = next.get();
    BOOST_TEST(next_term.fence() > term.fence());
    BOOST_TEST(of_a.async_observe(known, asio::use_future).get().holder.value().task == "b:80");
}

BOOST_AUTO_TEST_CASE(a_call_on_a_lease_that_is_not_the_clients_returns_at_once) {
    client_options quiet = options();
    quiet.health_check_interval = 1h; // So nothing else would wake a caller that runs the loop.
    blocking_client a{quiet};
    blocking_client other{quiet};
    for (int turn = 0; turn != 20; ++turn) {
        lease empty;
        lease foreign = other.acquire("lock");
        a.wait_ready();
        BOOST_TEST(a.release(empty) == release_status::not_held);
        BOOST_CHECK_THROW(a.extend(empty), error);
        BOOST_TEST(a.release(foreign) == release_status::released);
    }
}

BOOST_AUTO_TEST_CASE(a_stop_token_tells_of_a_loss_and_of_a_release) {
    blocking_client a{options()};
    lease released = a.acquire("released");
    const lease lost = a.acquire_all({"x", "y"});
    const std::stop_token of_released = released.stop_token();
    const std::stop_token of_lost = lost.stop_token();
    BOOST_TEST((of_lost == lost.stop_token() && !of_lost.stop_requested()));
    released.release();
    BOOST_TEST((of_released.stop_requested() && released.stop_token().stop_requested()));
    BOOST_TEST((a.acquire("released").valid() && !of_lost.stop_requested()));
    a.close();
    BOOST_TEST(of_lost.stop_requested());
}

BOOST_AUTO_TEST_CASE(a_drain_waits_for_the_work_that_holds_a_lock) {
    blocking_client a{options()};
    lease held = a.acquire("lock");
    auto waiter = std::async(std::launch::async, [&] { return a.acquire("lock"); });
    auto drained = std::async(std::launch::async, [&] { a.drain(10min); });
    BOOST_CHECK_THROW(static_cast<void>(waiter.get()), error);
    a.extend(held);
    BOOST_TEST((drained.wait_for(0s) == std::future_status::timeout));
    held.release();
    drained.get();
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
