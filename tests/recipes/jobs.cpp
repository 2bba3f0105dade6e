#include "recipes/common.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <deque>

namespace redlock::testing {

asio::awaitable<void> wait_for_cancellation(std::atomic<int>* stage) {
    asio::steady_timer endless{co_await asio::this_coro::executor, 1h};
    ++*stage;
    co_await endless.async_wait(asio::use_awaitable);
}

BOOST_FIXTURE_TEST_SUITE(jobs_tests, fake_nodes)

BOOST_AUTO_TEST_CASE(a_day_of_an_hourly_job_has_each_tick_once_on_any_kind_of_client) {
    asio::io_context io;
    client unattended{io, options()};
    blocking_client other{options()};
    std::vector<std::chrono::sys_seconds> ticks;
    const auto note = [&](const job_run& current) { ticks.push_back(current.tick); };
    const auto start = std::chrono::floor<std::chrono::hours>(servers.now());
    std::deque<scheduled_job> jobs;
    for (client* each : {&unattended, &locks.async(), &other.async()})
        jobs.emplace_back(*each, "report", "@hourly", note).async_run(asio::detached);
    servers.advance(24h + 1min);
    BOOST_TEST_REQUIRE(ticks.size() == 24U);
    for (auto due = start; const auto tick : ticks)
        BOOST_TEST((tick == (due += 1h)));
    BOOST_TEST(log_lines_with("run by 127.0.0.1") == 48);
    BOOST_TEST(locks.history("report").size() == 24U);
}

BOOST_AUTO_TEST_CASE(jobs_of_one_client_may_have_the_same_ticks) {
    asio::io_context io;
    client own{io, options()};
    const auto nothing = [](const job_run&) -> asio::awaitable<void> { co_return; };
    std::deque<scheduled_job> jobs;
    while (jobs.size() != 20)
        jobs.emplace_back(own, std::to_string(jobs.size()), "@hourly", nothing)
            .async_run(asio::detached);
    servers.advance(3h);
    BOOST_TEST(own.stats().ticks.run == 60U);
}

BOOST_AUTO_TEST_CASE(an_advance_that_ends_at_a_tick_includes_it) {
    int runs = 0;
    scheduled_job job{locks, "report", "@daily", [&](const job_run&) { ++runs; }};
    job.async_run(asio::detached);
    for (int day = 1; day != 8; ++day) {
        servers.advance(24h);
        BOOST_TEST(runs == day);
    }
}

BOOST_AUTO_TEST_CASE(a_run_that_outlasts_its_ttl_keeps_the_lock_and_ticks_meanwhile_are_skipped) {
    blocking_client other{options()};
    std::atomic<int> runs = 0;
    std::promise<bool> stayed_valid;
    const auto slow = [&](const job_run& current) {
        ++runs;
        servers.advance(210s);
        stayed_valid.set_value(current.lease.valid());
    };
    scheduled_job first{locks, "lock", "* * * * *", slow};
    scheduled_job second{other, "lock", "* * * * *", slow};
    std::array ended{first.async_run(asio::use_future), second.async_run(asio::use_future)};
    servers.advance(1min);
    BOOST_TEST(stayed_valid.get_future().get());
    first.drain();
    second.drain();
    std::ranges::for_each(ended, &std::future<void>::get);
    BOOST_TEST(runs == 1);
    BOOST_TEST(log_lines_with("still held by 127.0.0.1") == 3);
    BOOST_TEST(!locks.inspect("lock").holder);
}

BOOST_AUTO_TEST_CASE(a_run_that_throws_is_logged_and_releases) {
    scheduled_job job{locks, "lock", "@hourly",
                      [](const job_run&) { throw std::runtime_error{"no\npaper"}; }};
    job.async_run(asio::detached);
    servers.advance(2h);
    BOOST_TEST(log_lines_with("the run failed: \"no\\npaper\"") == 2);
    const past_run first = locks.history("lock").back();
    BOOST_TEST((first.state == run_state::failed && first.detail.empty()));
    BOOST_TEST(locks.stats().ticks.failed == 2U);
}

BOOST_AUTO_TEST_CASE(a_coroutine_is_cancelled_when_its_lease_is_lost_and_when_the_job_is) {
    std::atomic<int> runs = 0;
    scheduled_job job{locks, "lock", "* * * * *",
                      [&](const job_run&) { return wait_for_cancellation(&runs); }};
    asio::cancellation_signal cancel;
    auto ended = job.async_run(asio::bind_cancellation_slot(cancel.slot(), asio::use_future));
    servers.advance(1min);
    BOOST_TEST_REQUIRE(runs == 1);
    servers.lose("lock");
    servers.advance(1min);
    BOOST_TEST(runs == 2);
    BOOST_TEST(log_lines_with("the run was stopped") == 1);
    cancel.emit(asio::cancellation_type::terminal);
    ended.get();
    BOOST_TEST(log_lines_with("the run was stopped") == 2);
}

BOOST_AUTO_TEST_CASE(a_tick_waits_for_a_dead_holder_whose_key_is_about_to_expire) {
    std::atomic<int> runs = 0;
    scheduled_job job{locks, "lock", "@hourly", [&](const job_run&) { ++runs; }};
    job.async_run(asio::detached);
    servers.advance(1h - 4s);
    lease dead;
    dead = blocking_client{options()}.acquire("lock");
    servers.advance(6s);
    BOOST_TEST(runs == 0);
    servers.advance(10s);
    BOOST_TEST(runs == 1);
}

BOOST_AUTO_TEST_CASE(an_outage_across_a_tick_delays_it) {
    std::atomic<int> runs = 0;
    scheduled_job job{locks, "lock", "@hourly", [&](const job_run&) { ++runs; }};
    job.async_run(asio::detached);
    servers.advance(59min);
    servers.begin_outage();
    servers.advance(5min);
    BOOST_TEST(runs == 0);
    servers.end_outage();
    servers.advance(2s);
    BOOST_TEST(runs == 1);
}

BOOST_AUTO_TEST_CASE(a_mistake_shows_at_once_and_not_at_the_first_tick) {
    const auto nothing = [](const job_run&) {};
    BOOST_CHECK_THROW(scheduled_job(locks, "", "@yearly", nothing).run(), error);
    BOOST_CHECK_THROW(scheduled_job(locks, "lock", "@yearly", nothing, {.ttl = 1h}).run(), error);
    BOOST_CHECK_THROW(scheduled_job(locks, "lock", "@yearly", nothing, {.max_delay = -1s}), error);
    BOOST_CHECK_THROW(scheduled_job(locks, "lock", "@yearly", nothing, {.attempts = 0}), error);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::testing
