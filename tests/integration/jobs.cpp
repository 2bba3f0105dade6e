// Instances whose clocks differ, and that are killed, need processes: see the chaos scenarios.

#include "integration/common.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <map>
#include <mutex>

namespace redlock::integration {

constexpr const char* every_second = "* * * * * *";

asio::awaitable<void> wait_for_cancellation(std::atomic<int>* stage) {
    asio::steady_timer endless{co_await asio::this_coro::executor, 1h};
    ++*stage;
    co_await endless.async_wait(asio::use_awaitable);
}

BOOST_FIXTURE_TEST_SUITE(jobs_tests, live_nodes)

BOOST_AUTO_TEST_CASE(each_tick_runs_once_and_the_others_log_who_ran_it) {
    std::mutex guard;
    std::map<std::chrono::sys_seconds, int> runs;
    const auto count = [&](const job_run& current) {
        const std::scoped_lock lock{guard};
        ++runs[current.tick];
    };
    std::deque<client> clients;
    std::deque<scheduled_job> jobs;
    std::vector<std::future<void>> ended;
    while (jobs.size() != 3) {
        jobs.emplace_back(clients.emplace_back(connect()), "lock", every_second, count,
                          job_options{.task = "count"});
        ended.push_back(jobs.back().async_run(asio::use_future));
    }
    BOOST_TEST(wait_until([&] { return log_lines_with("run by 127.0.0.1 (host") >= 6; }));
    std::ranges::for_each(jobs, &scheduled_job::stop);
    std::ranges::for_each(ended, &std::future<void>::get);

    BOOST_TEST(log_lines_with("task \"count\")") >= 6);
    BOOST_TEST(runs.size() >= 3U);
    const std::vector<past_run> past = clients[0].async_history("lock", asio::use_future).get();
    BOOST_TEST((past.back().tick == runs.begin()->first && past.back().runner.task == "count"));
    std::uint64_t elsewhere = 0;
    for (const client& each : clients)
        elsewhere += each.stats().ticks.run_elsewhere;
    BOOST_TEST(elsewhere >= 6U);
    for (const auto& [tick, times] : runs)
        BOOST_TEST(times == 1);
}

BOOST_AUTO_TEST_CASE(a_run_that_outlasts_its_ttl_keeps_the_lock_and_ticks_meanwhile_are_skipped) {
    blocking_client a{options()};
    blocking_client b{options()};
    std::atomic<int> runs = 0;
    std::atomic<bool> stayed_valid = false;
    const auto until_stopped = [&](const job_run& current) {
        ++runs;
        stayed_valid =
            wait_until([&] { return current.stop.stop_requested(); }) && current.lease.valid();
    };
    scheduled_job first{a, "lock", every_second, until_stopped, {.ttl = 2s}};
    scheduled_job second{b, "lock", every_second, until_stopped, {.ttl = 2s}};
    auto ended = std::async(std::launch::async, [&] { first.run(); });
    BOOST_TEST(wait_until([&] { return runs == 1; }));
    auto second_ended = second.async_run(asio::use_future);
    BOOST_TEST(wait_until([&] { return log_lines_with("still held by 127.0.0.1") >= 3; }));
    second.stop();
    second_ended.get();
    first.stop();
    ended.get();
    BOOST_TEST(runs == 1);
    BOOST_TEST(stayed_valid);
    BOOST_TEST(!b.inspect("lock").holder);
}

BOOST_AUTO_TEST_CASE(a_run_that_throws_is_logged_and_releases) {
    client_options lasting = options();
    lasting.ttl = lasting.max_ttl = 1h;
    client a = connect(lasting);
    scheduled_job job{a, "lock", every_second,
                      [](const job_run&) { throw std::runtime_error{"no\npaper"}; }};
    auto ended = job.async_run(asio::use_future);
    BOOST_TEST(wait_until([&] { return log_lines_with("the run failed: \"no\\npaper\"") >= 2; }));
    job.stop();
    ended.get();
    const past_run first = a.async_history("lock", asio::use_future).get().back();
    BOOST_TEST((first.state == run_state::failed && first.detail.empty()));
    BOOST_TEST(a.stats().ticks.failed >= 1U);
}

BOOST_AUTO_TEST_CASE(a_coroutine_is_cancelled_when_its_lease_is_lost_and_when_the_job_is) {
    client a = connect();
    std::atomic<int> runs = 0;
    scheduled_job job{a,
                      "lock",
                      every_second,
                      [&](const job_run&) { return wait_for_cancellation(&runs); },
                      {.ttl = 2s}};
    asio::cancellation_signal cancel;
    auto ended = job.async_run(asio::bind_cancellation_slot(cancel.slot(), asio::use_future));
    BOOST_TEST_REQUIRE(wait_until([&] { return runs == 1; }));
    a.async_break("lock", false, asio::use_future).get();
    BOOST_TEST(wait_until([&] { return runs == 2; }));
    BOOST_TEST(log_lines_with("the run was stopped") == 1);
    cancel.emit(asio::cancellation_type::terminal);
    ended.get();
    BOOST_TEST(log_lines_with("the run was stopped") == 2);
}

BOOST_AUTO_TEST_CASE(a_tick_waits_for_a_dead_holder_whose_key_is_about_to_expire) {
    client a = connect();
    const auto tick =
        std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()) + 3s;
    const auto expiry = std::chrono::milliseconds{tick.time_since_epoch()} + 2s;
    on_all({"SET", "lock", "dead", "PX", "60000"});
    on_all({"PEXPIREAT", "lock", std::to_string(expiry.count())});
    std::atomic<bool> ran = false;
    const schedule once_a_minute{std::to_string(tick.time_since_epoch().count() % 60) +
                                 " * * * * *"};
    scheduled_job job{
        a, "lock", once_a_minute, [&](const job_run&) { ran = true; }, {.max_delay = 30s}};
    auto ended = job.async_run(asio::use_future);
    BOOST_TEST(wait_until([&] { return ran.load(); }));
    job.stop();
    ended.get();
}

BOOST_AUTO_TEST_CASE(a_mistake_shows_at_once_and_not_at_the_first_tick) {
    blocking_client a{options()};
    const auto nothing = [](const job_run&) {};
    BOOST_CHECK_THROW(scheduled_job(a, "", "@yearly", nothing).run(), error);
    BOOST_CHECK_THROW(scheduled_job(a, "lock", "@yearly", nothing, {.ttl = 1h}).run(), error);
    BOOST_CHECK_THROW(scheduled_job(a, "lock", "@yearly", nothing, {.max_delay = -1s}), error);
    BOOST_CHECK_THROW(scheduled_job(a, "lock", "@yearly", nothing, {.attempts = 0}), error);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
