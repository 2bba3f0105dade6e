#include "recipes/common.hpp"

#include <mutex>

namespace redlock::testing {
BOOST_FIXTURE_TEST_SUITE(blocking_tests, fake_nodes)

BOOST_AUTO_TEST_CASE(with_lock_gives_the_result_or_the_exception_or_the_loss_and_releases) {
    const auto name_of = [](const lease& held) {
        return std::make_unique<std::string>(held.name());
    };
    BOOST_TEST(*locks.with_lock("lock", name_of) == "lock");
    BOOST_TEST(locks.with_lock("pool", {.slots = 1}, name_of)->starts_with("pool"));
    locks.with_lock({"y", "x"}, {.fence = true}, [&](const lease& held) {
        BOOST_TEST((held.fence("x") != 0 && !locks.try_acquire("x") && !locks.try_acquire("y")));
    });
    BOOST_CHECK_THROW(locks.with_lock("lock", [](lease&) { throw std::range_error{"failed"}; }),
                      std::range_error);
    const auto outstay = [&](const lease&) { servers.advance(2s); };
    BOOST_TEST(failure_of([&] { locks.with_lock("lock", {.max_hold = 1s}, outstay); }) ==
               errc::lost);
    BOOST_TEST(locks.try_acquire_all({"lock", "x", "y"}).valid());
}

BOOST_AUTO_TEST_CASE(a_lost_mutex_stops_its_token_refuses_reentry_and_unlocks_quietly) {
    recursive_mutex lock{locks, "lock"};
    const std::scoped_lock guard{lock};
    const std::stop_token lost = lock.stop_token();
    locks.break_lock("lock");
    BOOST_TEST(!lost.stop_requested());
    servers.advance(4s);
    BOOST_TEST((lost.stop_requested() && !lock.valid()));
    BOOST_TEST(failure_of([&] { lock.lock(); }) == errc::lost);
    servers.begin_outage();
}

BOOST_AUTO_TEST_CASE(a_leader_that_loses_its_term_is_followed_by_the_next) {
    blocking_client other{options()};
    election of_first{locks.async(), "leader"};
    election of_second{other.async(), "leader"};
    const lease term = of_first.async_campaign({.task = "a:80"}, asio::use_future).get();
    std::future<lease> next = of_second.async_campaign({.task = "b:80"}, asio::use_future);
    std::future<report> change = of_first.async_observe(term.report(), asio::use_future);
    servers.advance(1min);
    BOOST_TEST((term.valid() && !is_ready(next) && !is_ready(change)));
    servers.lose("leader");
    const lease next_term = next.get();
    BOOST_TEST(next_term.fence() > term.fence());
    BOOST_TEST(of_first.async_observe(term.report(), asio::use_future).get().holder.value().task ==
               "b:80");
}

BOOST_AUTO_TEST_CASE(the_work_of_a_lease_is_told_to_stop_before_its_lock_is_free) {
    blocking_client other{options()};
    std::optional<lease> term = locks.acquire("leader");
    std::optional<bool> was_free;
    const std::stop_callback on_end{term->stop_token(),
                                    [&] { was_free = other.try_acquire("leader").valid(); }};
    term.reset();
    BOOST_TEST((was_free == false));
    BOOST_TEST(other.acquire("leader").valid());
}

BOOST_AUTO_TEST_CASE(an_unlock_does_not_stop_the_token_of_a_mutex) {
    mutex account{locks, "lock"};
    account.lock();
    const std::stop_token lost = account.stop_token();
    account.unlock();
    servers.advance(1min);
    BOOST_TEST(!lost.stop_requested());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::testing
