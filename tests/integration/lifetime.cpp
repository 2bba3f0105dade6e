#include "integration/common.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <atomic>

#include <sys/wait.h>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(lifetime_tests, live_nodes)

lease acquire_on(asio::io_context& io, client& locks, std::string_view name) {
    std::future<lease> pending = start_acquire(locks, name);
    while (pending.wait_for(0s) != std::future_status::ready)
        io.run_one();
    return pending.get();
}

BOOST_AUTO_TEST_CASE(handlers_run_on_their_own_executor_and_never_inline) {
    asio::io_context own;
    client a = connect();
    int completed = 0;
    const auto count = asio::bind_executor(own, [&](auto&&...) { ++completed; });
    const auto make_calls = [&] {
        a.async_acquire("", count);
        a.async_try_acquire("lock", count);
        a.async_wait_ready(count);
        lease{}.async_release(count);
        a.async_close(count);
    };
    for (const int expected : {5, 10}) { // The second time, the client is closed.
        asio::post(own, [&] {
            make_calls();
            BOOST_TEST(completed == expected - 5);
        });
        own.run();
        own.restart();
        BOOST_TEST(completed == expected);
    }
}

BOOST_AUTO_TEST_CASE(destroying_a_client_in_a_handler_flushes_releases_and_ends_the_run) {
    asio::io_context io;
    client_options brisk = options();
    brisk.node_timeout = 2s;
    auto a = std::make_unique<client>(io.get_executor(), brisk);
    BOOST_TEST_REQUIRE(wait_until([&] {
        io.poll();
        return std::ranges::count(a->health(), node_state::voting, &node_health::state) == 3;
    }));
    const lease kept = acquire_on(io, *a, "kept");
    std::vector<lease> leases;
    int cancelled = 0;
    while (leases.size() != 100) {
        leases.push_back(acquire_on(io, *a, std::to_string(leases.size())));
        a->async_acquire("kept", [&](error_code code, const lease&) {
            cancelled += code == asio::error::operation_aborted ? 1 : 0;
        });
    }
    nodes[2].freeze();
    a->async_wait_ready([&](error_code) {
        leases.clear();
        a.reset();
    });
    io.run();
    BOOST_TEST(cancelled == 100);
    BOOST_TEST(mentions(kept.report().message(), "its client was closed"));
    // The kept lease's work may still be running, so its key alone stays.
    for (std::size_t node = 0; node != 2; ++node)
        BOOST_TEST(nodes[node].command({"KEYS", "[^_]*"}) == "kept\n");
}

BOOST_AUTO_TEST_CASE(a_lease_and_its_client_may_outlive_the_io_context) {
    auto io = std::make_unique<asio::io_context>();
    client a{io->get_executor(), options()};
    lease held = acquire_on(*io, a, "lock");
    const lease dropped = acquire_on(*io, a, "other");
    io.reset();
    BOOST_TEST(!held.valid());
    BOOST_TEST(release(held) == release_status::not_held);
}

BOOST_AUTO_TEST_CASE(destroying_the_io_context_destroys_a_coroutine_that_owns_its_client) {
    const auto token = std::make_shared<bool>(false);
    const auto own_everything = [](client_options given,
                                   std::shared_ptr<bool> waiting) -> asio::awaitable<void> {
        client a{co_await asio::this_coro::executor, given};
        const lease held = co_await a.async_acquire("lock", asio::use_awaitable);
        *waiting = true;
        co_await a.async_with_lock(
            "lock", [](lease&) -> asio::awaitable<void> { co_return; }, asio::use_awaitable);
    };
    {
        asio::io_context io;
        asio::co_spawn(io, own_everything(options(), token), asio::detached);
        while (!*token)
            io.run_one();
        io.poll();
    }
    BOOST_TEST(token.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(destroying_the_clients_context_sends_releases_and_stops_work_elsewhere) {
    auto io = std::make_unique<asio::io_context>();
    client a{io->get_executor(), options()};
    std::atomic<bool> working = false;
    const auto body = [&](lease&) -> asio::awaitable<void> {
        asio::steady_timer timer{co_await asio::this_coro::executor, 1h};
        working = true;
        co_await timer.async_wait(asio::use_awaitable);
    };
    std::future<void> run = asio::co_spawn(
        thread, a.async_with_lock("work", body, asio::use_awaitable), asio::use_future);
    while (!working)
        io->run_for(1ms);
    acquire_on(*io, a, "dropped").release();
    io.reset();

    BOOST_CHECK_EXCEPTION(run.get(), error,
                          [](const error& ended) { return ended.code() == errc::lost; });
    BOOST_TEST(wait_until([&] { return nodes[0].command({"EXISTS", "dropped"}) == "0"; }, 5s));
}

BOOST_AUTO_TEST_CASE(futures_from_a_closed_client_complete_although_its_context_has_stopped) {
    asio::io_context io;
    client a{io.get_executor(), options()};
    a.async_close(asio::detached);
    io.run();
    const auto body = [](lease&) -> asio::awaitable<void> { co_return; };
    BOOST_CHECK_THROW((void)a.async_acquire("lock", asio::use_future).get(),
                      boost::system::system_error);
    BOOST_CHECK_THROW(a.async_with_lock("lock", body, asio::use_future).get(), error);
}

BOOST_AUTO_TEST_CASE(a_lease_leaves_scope_during_unwinding_with_every_node_dead) {
    client a = connect();
    const auto fail = [&] {
        const lease held = acquire(a, "lock");
        for (support::redis_server& node : nodes)
            node.kill();
        throw std::range_error{"work failed"};
    };
    BOOST_CHECK_THROW(fail(), std::range_error);
    a.async_close(asio::use_future).get();
}

BOOST_AUTO_TEST_CASE(assigning_over_a_lease_releases_it) {
    client a = connect();
    lease held = acquire(a, "first");
    held = acquire(a, "second");
    BOOST_TEST(try_acquire(a, "first").valid());
    BOOST_TEST(held.valid());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(lifetime_tests)

// Without the fixture, whose thread would make forking unsafe.
BOOST_AUTO_TEST_CASE(a_hundred_forked_processes_all_have_ids_of_their_own) {
    const support::redis_server node;
    const auto lock_and_leave = [&](int number) {
        asio::io_context io;
        client own{io.get_executor(),
                   {.nodes = {node.address()},
                    .ttl = 1h,
                    .max_ttl = 1h,
                    .node_timeout = 10min,
                    .restart_guard = false}};
        const lease held = acquire_on(io, own, std::to_string(number));
        const bool acquired = held.valid();
        own.async_close(asio::detached); // Before the release, so the key stays.
        io.run();
        return acquired;
    };
    BOOST_TEST_REQUIRE(lock_and_leave(0));
    for (int number = 1; number != 100; ++number) {
        const ::pid_t child = support::checked(::fork(), "fork");
        if (child == 0)
            ::_exit(lock_and_leave(number) ? 0 : 1);
        int status = -1;
        ::waitpid(child, &status, 0);
        BOOST_TEST_REQUIRE(status == 0);
    }
    BOOST_TEST(node.command({"EVAL", R"(
        local seen, count = {}, 0
        for number = 0, 99 do
          local id = string.match(redis.call('GET', number), 'Z (%S+)')
          count, seen[id] = count + (seen[id] and 0 or 1), true
        end
        return count)",
                             "0"}) == "100");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
