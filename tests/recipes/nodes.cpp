#include "recipes/common.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <optional>
#include <thread>

namespace redlock::testing {
BOOST_FIXTURE_TEST_SUITE(nodes_tests, fake_nodes)

BOOST_AUTO_TEST_CASE(a_lost_lease_is_invalid_at_once_in_every_shape_and_its_lock_is_free) {
    blocking_client other{options()};
    for (const acquire_options& shape : {acquire_options{},
                                         {.auto_renew = false},
                                         {.fence = true},
                                         {.shared = true},
                                         {.slots = 1},
                                         {.linger = 1h}}) {
        const lease bystander = locks.acquire("lock:other", {.auto_renew = false});
        const lease held = locks.acquire("lock", shape);
        const std::stop_token lost = held.stop_token();
        const auto left = bystander.remaining();
        servers.lose("lock");
        BOOST_TEST((!held.valid() && lost.stop_requested()));
        BOOST_TEST(held.report().code == errc::lost);
        BOOST_TEST((bystander.valid() && bystander.remaining() <= left));
        BOOST_TEST(other.try_acquire("lock", {.slots = shape.slots}).valid());
        servers.advance(0s);
    }
}

BOOST_AUTO_TEST_CASE(a_waiter_gets_a_lock_that_is_lost_or_that_a_rival_releases) {
    blocking_client other{options()};
    auto someone = servers.hold("lock", "backup");
    BOOST_TEST(locks.try_acquire("lock").report().holder.value().task == "backup");
    std::future<lease> first = locks.async().async_acquire("lock", asio::use_future);
    servers.advance(1min);
    std::future<lease> second = other.async().async_acquire("lock", asio::use_future);
    servers.advance(0s);
    BOOST_TEST(!is_ready(first));
    someone.release();
    const lease held = first.get();
    servers.advance(0s);
    BOOST_TEST(!is_ready(second));
    servers.lose("lock");
    BOOST_TEST_REQUIRE(is_ready(second));
    BOOST_TEST((second.get().valid() && !held.valid()));
}

BOOST_AUTO_TEST_CASE(names_are_those_of_the_clients_whatever_their_prefix) {
    const rival early = servers.hold("early");
    blocking_client prefixed{servers.options({.key_prefix = "shop:", .logger = logger})};
    BOOST_TEST(!prefixed.try_acquire("early"));
    const lease held = prefixed.acquire("lock");
    servers.lose("lock");
    BOOST_TEST(!held.valid());
}

BOOST_AUTO_TEST_CASE(an_advance_renews_expires_and_times_out) {
    const auto start = servers.now();
    const rival someone = servers.hold("busy");
    const lease renewed = locks.acquire("renewed");
    const lease once = locks.acquire("once", {.auto_renew = false});
    const lease limited = locks.acquire("limited", {.max_hold = 2min});
    auto waiting =
        locks.async().async_acquire("busy", {.timeout = 2min}, with_report(asio::use_future));
    servers.advance(1min);
    BOOST_TEST((renewed.valid() && !once.valid() && limited.valid() && !is_ready(waiting)));
    servers.advance(61s);
    BOOST_TEST((renewed.valid() && !limited.valid()));
    BOOST_TEST_REQUIRE(is_ready(waiting));
    BOOST_TEST(failure_of([&] { return waiting.get(); }) == errc::busy);
    BOOST_TEST((servers.now() - start >= 121s));
}

BOOST_AUTO_TEST_CASE(a_timeout_ends_without_an_advance) {
    servers.advance(std::chrono::days{365});
    const rival someone = servers.hold("lock");
    mutex busy{locks, "lock"};
    BOOST_TEST(!busy.try_lock_for(50ms));
}

BOOST_AUTO_TEST_CASE(a_lease_survives_a_short_outage_and_not_a_long_one) {
    const lease held = locks.acquire("lock");
    servers.begin_outage();
    BOOST_TEST(failure_of([&] { return locks.try_acquire("other"); }) == errc::no_quorum);
    servers.advance(4s);
    servers.end_outage();
    servers.advance(1min);
    BOOST_TEST(held.valid());

    servers.begin_outage();
    servers.advance(1min);
    BOOST_TEST(!held.valid());
    servers.end_outage();
    BOOST_TEST(locks.try_acquire("lock").valid());
}

BOOST_AUTO_TEST_CASE(restarted_nodes_have_no_keys_and_sit_out_max_ttl) {
    const rival someone = servers.hold("busy");
    const lease held = locks.acquire("lock");
    servers.restart(0);
    BOOST_TEST(locks.health().at(0).state == node_state::recovering);
    servers.advance(15s);
    BOOST_TEST(held.valid());

    for (const std::size_t node : {0U, 1U, 2U})
        servers.restart(node);
    BOOST_TEST(failure_of([&] { return locks.try_acquire("other"); }) == errc::recovering);
    servers.advance(12s);
    BOOST_TEST(!held.valid());
    BOOST_TEST((locks.try_acquire("lock").valid() && !locks.try_acquire("busy")));
}

BOOST_AUTO_TEST_CASE(the_other_calls_work_too) {
    blocking_client other{servers.options(
        {.credentials = [](std::string_view) { return credentials{"user", "secret"}; },
         .max_ttl = 24h})};
    lease held = locks.acquire("lock:a");
    lease both = locks.acquire_all({"lock:b", "other"});
    BOOST_TEST(other.list("lock:*") == (std::vector{"lock:a"s, "lock:b"s}));
    lease adopted = other.adopt(locks.export_lease(held));
    other.release_after(adopted, 23h);
    other.break_lock("other");
    servers.advance(5s);
    BOOST_TEST(!both.valid());
    both.release();
    servers.advance(22h);
    BOOST_TEST(!locks.try_acquire("lock:a"));
    servers.advance(1h);
    BOOST_TEST(locks.try_acquire("lock:a").valid());
}

BOOST_AUTO_TEST_CASE(it_runs_the_handlers_of_a_context_that_nobody_runs_also_from_inside_one) {
    asio::io_context io;
    client own{io, options()};
    const auto work = [&](const lease&) -> asio::awaitable<void> {
        servers.advance(1min);
        servers.lose("lock");
        co_return;
    };
    std::future<void> ended = own.async_with_lock("lock", work, asio::use_future);
    servers.advance(0s);
    BOOST_TEST_REQUIRE(is_ready(ended));
    BOOST_TEST(failure_of([&] { ended.get(); }) == errc::lost);
}

BOOST_AUTO_TEST_CASE(tests_in_one_process_do_not_affect_each_other) {
    const lease held = locks.acquire("lock", {.auto_renew = false});
    const auto another_test = [] {
        fake_nodes own;
        const lease lost = own.locks.try_acquire("lock");
        own.servers.advance(1min);
        own.servers.lose("lock");
        own.servers.begin_outage();
        return lost.report().code == errc::lost;
    };
    std::array others{std::async(std::launch::async, another_test),
                      std::async(std::launch::async, another_test)};
    BOOST_TEST((others[0].get() && others[1].get()));
    BOOST_TEST((held.valid() && locks.try_acquire("other").valid()));
}

BOOST_AUTO_TEST_CASE(threads_that_lock_during_an_advance_lose_nothing_by_it) {
    asio::thread_pool threads{2};
    client own{threads, options()};
    const auto count_up = [&] {
        int valid = 0;
        for (int turn = 0; turn != 100; ++turn)
            valid += own.async_acquire("lock", asio::use_future).get().valid() ? 1 : 0;
        return valid;
    };
    std::array counts{std::async(std::launch::async, count_up),
                      std::async(std::launch::async, count_up)};
    while (!is_ready(counts[0]) || !is_ready(counts[1]))
        servers.advance(20s);
    BOOST_TEST(counts[0].get() + counts[1].get() == 200);
}

BOOST_AUTO_TEST_CASE(clients_rivals_and_leases_may_outlive_the_nodes) {
    std::optional<nodes> brief{std::in_place, 1};
    std::optional<rival> someone{brief->hold("lock")};
    lease held;
    {
        blocking_client own{brief->options({.logger = logger})};
        brief.reset();
        someone.reset();
        held = own.acquire("lock");
        BOOST_TEST(held.valid());
    }
    BOOST_TEST(!held.valid());
}

BOOST_AUTO_TEST_CASE(a_lease_is_lost_also_while_no_node_votes) {
    const lease first = locks.acquire("first");
    const lease second = locks.acquire("second");
    servers.begin_outage();
    servers.lose("first");
    BOOST_TEST((!first.valid() && second.valid()));
    servers.end_outage();
    for (const std::size_t node : {0U, 1U, 2U})
        servers.restart(node);
    servers.lose("second");
    BOOST_TEST(!second.valid());
}

BOOST_AUTO_TEST_CASE(it_runs_the_last_handlers_of_a_client_that_has_closed_on_a_strand) {
    asio::io_context io;
    client own{asio::make_strand(asio::any_io_executor{io.get_executor()}), options()};
    servers.advance(0s);
    bool is_closed = false;
    own.async_close([&](error_code) { is_closed = true; });
    servers.advance(1s);
    BOOST_TEST(is_closed);
}

BOOST_AUTO_TEST_CASE(clients_may_come_and_go_on_other_threads_during_an_advance) {
    std::future<int> granted = std::async(std::launch::async, [&] {
        int count = 0;
        for (int turn = 0; turn != 50; ++turn)
            count += blocking_client{options()}.try_acquire(std::to_string(turn)) ? 1 : 0;
        return count;
    });
    while (!is_ready(granted))
        servers.advance(1ms);
    BOOST_TEST(granted.get() == 50);
}

BOOST_AUTO_TEST_CASE(a_callback_that_calls_the_nodes_gets_an_error_and_may_release_a_rival) {
    const lease held = locks.acquire("lock");
    rival someone = servers.hold("theirs");
    error_code refusal;
    const std::stop_callback on_loss{held.stop_token(), [&] {
                                         refusal = failure_of([&] { servers.advance(1s); });
                                         someone.release();
                                     }};
    servers.lose("lock");
    BOOST_TEST(refusal == errc::invalid_option);
    BOOST_TEST(locks.try_acquire("theirs").valid());
}

BOOST_AUTO_TEST_CASE(a_mistake_is_an_error) {
    const lease held = locks.acquire("held");
    const rival someone = servers.hold("theirs");
    for (const char* name : {"held", "theirs"})
        BOOST_TEST(failure_of([&] { return servers.hold(name); }) == errc::busy);
    for (const char* name : {"", "free", "hel", "theirs"})
        BOOST_TEST(failure_of([&] { servers.lose(name); }) == errc::invalid_option);
    BOOST_TEST(failure_of([&] { servers.advance(-1s); }) == errc::invalid_option);
    BOOST_TEST(failure_of([&] { servers.restart(3); }) == errc::invalid_option);
    BOOST_TEST(failure_of([] { nodes none{0}; }) == errc::invalid_option);
    BOOST_TEST(held.valid());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::testing
