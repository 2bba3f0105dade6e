// Instances whose clocks differ, and that are killed, need processes: see the chaos scenarios.

#include "integration/common.hpp"

#include <map>
#include <mutex>

namespace redlock::integration {

constexpr const char* every_second = "* * * * * *";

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

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
