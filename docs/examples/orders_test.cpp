// The order service's own tests. They need no Redis, and do not wait.

#include "orders.hpp"

#include <redlock/testing.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/test/unit_test.hpp>

namespace asio = boost::asio;
using namespace std::chrono_literals;

struct shop {
    std::future<orders::status> start_payment() {
        auto answer = asio::co_spawn(io, service.change("42", "paid"), asio::use_future);
        nodes.advance(0s); // Runs the handlers that are ready.
        return answer;
    }

    redlock::testing::nodes nodes;
    asio::io_context io;
    redlock::client locks{io, nodes.options()};
    orders service{locks, 1min};
};

BOOST_FIXTURE_TEST_CASE(a_change_waits_for_the_order_and_is_then_stored, shop) {
    auto rival = nodes.hold("order:42");
    auto answer = start_payment();
    BOOST_TEST(service.store.read("42").empty());
    rival.release();
    nodes.advance(0s);
    BOOST_TEST(answer.get() == orders::status::ok);
    BOOST_TEST(service.store.read("42") == "paid");
}

BOOST_FIXTURE_TEST_CASE(an_order_that_stays_busy_is_a_conflict, shop) {
    const auto rival = nodes.hold("order:42");
    auto answer = start_payment();
    nodes.advance(61s);
    BOOST_TEST(answer.get() == orders::status::conflict);
}

BOOST_FIXTURE_TEST_CASE(an_outage_is_not_taken_for_a_conflict, shop) {
    nodes.begin_outage();
    auto answer = start_payment();
    nodes.advance(61s);
    BOOST_TEST(answer.get() == orders::status::service_unavailable);
}

BOOST_FIXTURE_TEST_CASE(a_holder_that_lost_its_lock_cannot_undo_a_later_change, shop) {
    auto granted = locks.async_acquire("order:42", {.fence = true}, asio::use_future);
    nodes.advance(0s);
    const redlock::lease stale = granted.get();
    nodes.lose("order:42");
    BOOST_TEST(start_payment().get() == orders::status::ok);
    BOOST_TEST(!service.store.write("42", stale.fence(), "cancelled"));
}
