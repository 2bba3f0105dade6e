// The code in docs/tour.md, run on in-process nodes.

#include <redlock/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/test/unit_test.hpp>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

std::atomic<int>& work_done() {
    static std::atomic<int> count = 0;
    return count;
}

asio::awaitable<void> ship(const redlock::lease& /*lease*/) {
    ++work_done();
    co_return;
}

void write_report(const redlock::job_run& /*run*/) {
    ++work_done();
}

void start_billing(const std::stop_token& stop) {
    work_done() += stop.stop_requested() ? 0 : 1;
}

void encode_video() {
    ++work_done();
}

void update_balance(std::uint64_t fence) {
    work_done() += fence != 0 ? 1 : 0;
}

asio::awaitable<void> handle_order(redlock::client& client) {
    co_await client.async_with_lock("order:42", {.timeout = 2s}, ship);
}

asio::awaitable<void> report_hourly(redlock::client& client) {
    redlock::scheduled_job job{client, "report", "0 * * * *", write_report};
    co_await job.async_run();
}

asio::awaitable<void> lead_billing(redlock::client& client) {
    redlock::election billing{client, "leader:billing"};
    const redlock::lease term = co_await billing.async_campaign({.task = "10.0.0.7:8080"});
    start_billing(term.stop_token());
    co_await term.async_wait_lost();
}

void encode(redlock::blocking_client& locks) {
    const redlock::lease slot = locks.acquire("encoders", {.slots = 3});
    encode_video();
}

void debit(redlock::blocking_client& locks) {
    const redlock::lease lease = locks.acquire("account:7", {.fence = true});
    update_balance(lease.fence());
}

BOOST_AUTO_TEST_CASE(a_lost_lease_is_invalid) {
    redlock::testing::nodes nodes;
    redlock::blocking_client locks{nodes.options()};
    const redlock::lease lease = locks.acquire("order:42");
    nodes.lose("order:42");
    BOOST_TEST(!lease.valid());
}

BOOST_AUTO_TEST_CASE(each_task_does_its_work) {
    redlock::testing::nodes nodes;
    redlock::blocking_client locks{nodes.options()};
    encode(locks);
    debit(locks);
    asio::io_context io;
    redlock::client client{io, nodes.options()};
    asio::co_spawn(io, handle_order(client), asio::detached);
    asio::co_spawn(io, report_hourly(client), asio::detached);
    auto led = asio::co_spawn(io, lead_billing(client), asio::use_future);
    nodes.advance(0s);
    nodes.lose("leader:billing");
    led.get();
    nodes.advance(1h);
    BOOST_TEST(work_done() == 5);
}

} // namespace
