#include "integration/common.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <atomic>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(coroutines_tests, live_nodes)

using asio::awaitable;
using asio::use_awaitable;
using namespace asio::experimental::awaitable_operators;

awaitable<void> sleep_for_ever() {
    asio::steady_timer timer{co_await asio::this_coro::executor, 1h};
    co_await timer.async_wait(use_awaitable);
}

auto fails_with(error_code expected) {
    return
        [expected](const boost::system::system_error& thrown) { return thrown.code() == expected; };
}

BOOST_AUTO_TEST_CASE(a_coroutine_locks_with_braced_options_and_throws_reports) {
    client a = connect();
    const auto work = [&]() -> awaitable<std::string> {
        const lease held = co_await a.async_acquire(
            std::string(40, 'n'), {.ttl = 5s, .task = "a label too long to be stored inline"},
            use_awaitable);
        co_await held.async_extend(7.5s, use_awaitable);
        try {
            const lease second =
                co_await a.async_acquire(held.name(), {.timeout = 1s}, with_report(use_awaitable));
        } catch (const error& refusal) {
            co_return refusal.report().holder.value().task;
        }
        co_return "acquired twice";
    };
    BOOST_TEST(asio::co_spawn(thread, work, asio::use_future).get() ==
               "a label too long to be stored inline");
}

BOOST_AUTO_TEST_CASE(a_lazy_call_copies_its_arguments_and_does_nothing_until_it_is_started) {
    client a = connect();
    auto later =
        a.async_acquire(std::string(40, 'n'), {.task = std::string(40, 't')}, asio::deferred);
    BOOST_TEST(!a.async_inspect(std::string(40, 'n'), asio::use_future).get().holder);
    lease held = std::move(later)(asio::use_future).get();
    BOOST_TEST(held.report().holder.value().task == std::string(40, 't'));
    [[maybe_unused]] const auto never_started = held.async_release(asio::deferred);
    BOOST_TEST(held.valid());
}

BOOST_AUTO_TEST_CASE(work_can_race_the_loss_signal_and_a_timer_an_acquire) {
    client a = connect();
    const auto race = [&]() -> awaitable<std::size_t> {
        const lease held = co_await a.async_acquire("lock", {.max_hold = 2s}, use_awaitable);
        asio::steady_timer timer{thread, 20ms};
        const auto first =
            co_await (a.async_acquire("lock", use_awaitable) || timer.async_wait(use_awaitable));
        const auto second = co_await (sleep_for_ever() || held.async_wait_lost(use_awaitable));
        co_return first.index() + second.index();
    };
    BOOST_TEST(asio::co_spawn(thread, race, asio::use_future).get() == 2U);
}

BOOST_AUTO_TEST_CASE(with_lock_gives_the_result_or_the_exception_and_releases) {
    client a = connect();
    const auto fence_of = [](const lease& held) -> awaitable<std::unique_ptr<std::uint64_t>> {
        co_return std::make_unique<std::uint64_t>(held.fence());
    };
    BOOST_TEST(*a.async_with_lock("lock", {.fence = true}, fence_of, asio::use_future).get() > 0U);

    const auto nested = [&]() -> awaitable<void> {
        co_await a.async_with_lock(
            "lock",
            [](lease&) -> awaitable<void> {
                throw std::range_error{"from the body"};
                co_return;
            },
            use_awaitable);
    };
    BOOST_CHECK_THROW(asio::co_spawn(thread, nested, asio::use_future).get(), std::range_error);

    const lease held = try_acquire(a, "lock");
    BOOST_TEST(held.valid());
    BOOST_CHECK_EXCEPTION(
        a.async_with_lock("lock", {.timeout = 1s}, fence_of, asio::use_future).get(), error,
        fails_with(errc::busy));
}

BOOST_AUTO_TEST_CASE(the_body_runs_on_the_handlers_executor_or_else_on_the_clients) {
    client a = connect();
    const auto strand = asio::make_strand(thread);
    const auto where = [&](lease&) -> awaitable<int> {
        co_return int{thread.get_executor().running_in_this_thread()} +
            int{strand.running_in_this_thread()};
    };
    BOOST_TEST(a.async_with_lock("lock", where, asio::use_future).get() == 1);
    BOOST_TEST(
        asio::co_spawn(strand, a.async_with_lock("lock", where, use_awaitable), asio::use_future)
            .get() == 2);
}

BOOST_AUTO_TEST_CASE(with_lock_cancels_the_body_on_loss_and_releases_only_after_it) {
    client a = connect();
    std::size_t keys_at_the_end = 0;
    const auto body = [&](const lease& held) -> awaitable<void> {
        co_await a.async_inspect("lock", use_awaitable);
        nodes[0].command({"DEL", "lock"});
        nodes[1].command({"DEL", "lock"});
        held.async_extend([](error_code) {});
        try {
            co_await sleep_for_ever();
        } catch (const boost::system::system_error&) {
            keys_at_the_end = locks();
        }
    };
    BOOST_CHECK_EXCEPTION(a.async_with_lock("lock", body, asio::use_future).get(), error,
                          fails_with(errc::lost));
    BOOST_TEST(keys_at_the_end == 1U);
    BOOST_TEST(wait_until([&] { return locks() == 0; }, 5s));
}

BOOST_AUTO_TEST_CASE(with_lock_judges_the_body_by_the_instant_at_which_it_ends) {
    client a = connect();
    std::atomic<int> outlasted = 0; // Boost.Test is for the test's own thread.
    const auto outlast = [&](const lease& held) {
        outlasted += wait_until([&] { return !held.valid(); }) ? 1 : 0;
    };
    // Here the executor stalls just after the body, before the call can go on.
    const auto in_time = [&](const lease& held) -> awaitable<int> {
        asio::post(co_await asio::this_coro::executor, [&] { outlast(held); });
        co_return 7;
    };
    BOOST_TEST(a.async_with_lock("first", {.max_hold = 1s}, in_time, asio::use_future).get() == 7);

    const auto too_late = [&](const lease& held) -> awaitable<int> {
        outlast(held);
        co_return 7;
    };
    std::promise<std::pair<std::exception_ptr, int>> ended;
    a.async_with_lock(
        "second", {.max_hold = 1s}, too_late,
        [&](const std::exception_ptr& failure, int value) { ended.set_value({failure, value}); });
    const std::pair<std::exception_ptr, int> result = ended.get_future().get();
    BOOST_TEST_REQUIRE((result.first != nullptr));
    BOOST_CHECK_EXCEPTION(std::rethrow_exception(result.first), error, fails_with(errc::lost));
    BOOST_TEST(result.second == 7);
    BOOST_TEST(outlasted.load() == 2);
    a.async_close(asio::use_future).get(); // The handler has let go of the exception by then.
}

BOOST_AUTO_TEST_CASE(with_lock_can_be_cancelled_at_any_instant) {
    client a = connect();
    for (auto delay = 0us; delay < 3ms; delay += 20us) {
        asio::cancellation_signal signal;
        std::future<void> run = a.async_with_lock(
            "lock", [](lease&) { return sleep_for_ever(); },
            asio::bind_cancellation_slot(signal.slot(), asio::use_future));
        std::this_thread::sleep_for(delay);
        asio::post(thread, [&] { signal.emit(asio::cancellation_type::terminal); });
        BOOST_CHECK_EXCEPTION(run.get(), boost::system::system_error,
                              fails_with(asio::error::operation_aborted));
        BOOST_TEST_REQUIRE(try_acquire(a, "lock").valid());
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
