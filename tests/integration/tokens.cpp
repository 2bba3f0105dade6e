#include "integration/common.hpp"

#include <boost/asio.hpp>
#include <boost/asio/any_completion_handler.hpp>

#include <atomic>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(tokens_tests, live_nodes)

using asio::awaitable;
using asio::use_awaitable;

std::string detail_of(const std::exception_ptr& failure) try {
    if (failure)
        std::rethrow_exception(failure);
    return "no failure";
} catch (const error& thrown) {
    return thrown.report().detail;
}

template <class Value>
struct counting_allocator {
    using value_type = Value;

    explicit counting_allocator(std::atomic<int>& in_use) noexcept : blocks{&in_use} {}

    template <class Other>
    counting_allocator(const counting_allocator<Other>& other) noexcept : blocks{other.blocks} {}

    Value* allocate(std::size_t count) {
        ++*blocks;
        return std::allocator<Value>{}.allocate(count);
    }

    void deallocate(Value* block, std::size_t count) noexcept {
        --*blocks;
        std::allocator<Value>{}.deallocate(block, count);
    }

    bool operator==(const counting_allocator&) const = default;

    std::atomic<int>* blocks;
};

BOOST_AUTO_TEST_CASE(every_call_can_be_awaited_without_a_token) {
    client a{thread, options()};
    const auto body = [](lease& held) -> awaitable<std::string> {
        co_return std::string{held.name()};
    };
    const auto work = [&]() -> awaitable<void> {
        co_await a.async_wait_ready();
        co_await a.async_wait_ready(1min);
        lease one = co_await a.async_acquire("a");
        lease two = co_await a.async_acquire_all({"b", "c"});
        const lease refused = co_await a.async_try_acquire("a", {});
        const lease none = co_await a.async_try_acquire_all({"c", "d"}, {.fence = true});
        BOOST_TEST((one.valid() && two.valid() && !refused.valid() && !none.valid()));
        co_await one.async_extend();
        co_await one.async_extend(5s);
        const std::vector<std::string> names = co_await a.async_list("*");
        BOOST_TEST(names.size() == 3U);
        const release_status released = co_await two.async_release();
        BOOST_TEST(released == release_status::released);
        const std::string first = co_await a.async_with_lock({"c", "b"}, body);
        BOOST_TEST(first == "b");

        const std::string text = co_await one.async_export();
        one = co_await a.async_adopt(text);
        const report seen = co_await a.async_inspect("a");
        co_await one.async_release_after(1min);
        const report broken = co_await a.async_break("a", false);
        BOOST_TEST((seen.holder && broken.holder.value().kind == key_kind::record));
        co_await one.async_wait_lost();
        election leader{a, "leader"};
        lease term = co_await leader.async_campaign();
        BOOST_TEST(term.fence() != 0U);
        co_await leader.async_resign(term);
        co_await a.async_drain(1min);
        co_await a.async_close();
    };
    asio::co_spawn(thread, work, asio::use_future).get();
}

BOOST_AUTO_TEST_CASE(a_failure_without_a_token_throws_its_report) {
    client a = connect();
    const lease held = acquire(a, "lock", {.task = "first"});
    const auto work = [&]() -> awaitable<void> {
        const lease second = co_await a.async_acquire("lock", {.timeout = 1s});
    };
    BOOST_CHECK_EXCEPTION(
        asio::co_spawn(thread, work, asio::use_future).get(), error,
        [](const error& why) { return why.report().holder.value().task == "first"; });
}

BOOST_AUTO_TEST_CASE(with_report_goes_inside_or_outside_of_other_adapters) {
    client a = connect();
    const lease held = acquire(a, "lock");
    const auto work = [&]() -> awaitable<void> {
        const auto [inner] =
            co_await held.async_extend(1h, asio::as_tuple(with_report(use_awaitable)));
        const auto [outer] =
            co_await held.async_extend(1h, with_report(asio::as_tuple(use_awaitable)));
        BOOST_TEST(mentions(detail_of(inner), "above max_ttl"));
        BOOST_TEST(mentions(detail_of(outer), "above max_ttl"));

        std::array<error_code, 2> codes;
        co_await held.async_extend(1h, asio::redirect_error(with_report(use_awaitable), codes[0]));
        co_await held.async_extend(1h, with_report(asio::redirect_error(use_awaitable, codes[1])));
        error_code nested;
        co_await held.async_extend(
            1h, with_report(asio::bind_allocator(std::allocator<void>{},
                                                 asio::redirect_error(use_awaitable, nested))));
        BOOST_TEST(nested == errc::invalid_option);
        BOOST_TEST((codes[0] == errc::invalid_option && codes[1] == errc::invalid_option));
    };
    asio::co_spawn(thread, work, asio::use_future).get();

    asio::cancellation_signal signal;
    const auto wrapped = asio::bind_executor(
        thread, asio::bind_cancellation_slot(
                    signal.slot(),
                    asio::bind_allocator(std::allocator<void>{}, with_report(asio::use_future))));
    const auto has_report = [](const error& why) { return !why.report().detail.empty(); };
    BOOST_CHECK_EXCEPTION(held.async_extend(1h, wrapped).get(), error, has_report);
    BOOST_CHECK_EXCEPTION(
        held.async_extend(1h, asio::deferred)(with_report(asio::use_future)).get(), error,
        has_report);
}

BOOST_AUTO_TEST_CASE(a_bound_allocator_holds_the_pending_call_and_is_empty_before_the_handler) {
    client a = connect();
    lease held = acquire(a, "lock");
    std::atomic<int> blocks = 0;
    std::promise<int> in_use_by_then;
    a.async_acquire("lock",
                    with_report(asio::bind_allocator(counting_allocator<char>{blocks},
                                                     [&](const std::exception_ptr&, const lease&) {
                                                         in_use_by_then.set_value(blocks);
                                                     })));
    BOOST_TEST(blocks > 0);
    held.release();
    BOOST_TEST(in_use_by_then.get_future().get() == 0);
}

BOOST_AUTO_TEST_CASE(a_type_erased_handler_keeps_its_executor_and_its_cancellation) {
    client a = connect();
    const lease held = acquire(a, "lock");
    asio::io_context own;
    asio::cancellation_signal signal;
    std::vector<error_code> codes;
    const auto erased = [&](asio::cancellation_slot slot) {
        return asio::any_completion_handler<void(error_code, lease)>{asio::bind_cancellation_slot(
            slot, asio::bind_executor(own, [&](error_code code, const lease&) {
                BOOST_TEST(own.get_executor().running_in_this_thread());
                codes.push_back(code);
            }))};
    };
    a.async_acquire("lock", erased(signal.slot()));
    signal.emit(asio::cancellation_type::terminal);
    own.run();
    own.restart();
    a.async_acquire("free", erased({}));
    own.run();
    BOOST_TEST((codes == std::vector<error_code>{asio::error::operation_aborted, {}}));

    std::promise<int> result;
    a.async_with_lock(
        "free", [](lease&) -> awaitable<int> { co_return 7; },
        asio::any_completion_handler<void(std::exception_ptr, int)>{
            [&](const std::exception_ptr&, int value) { result.set_value(value); }});
    BOOST_TEST(result.get_future().get() == 7);
}

#if BOOST_VERSION >= 108600
BOOST_AUTO_TEST_CASE(cancel_after_ends_a_wait) {
    client a = connect();
    const lease held = acquire(a, "lock");
    const auto was_cancelled = [](const error& why) {
        return why.code() == asio::error::operation_aborted && why.report().name == "lock";
    };
    auto outside = a.async_acquire("lock", asio::cancel_after(10ms, with_report(asio::use_future)));
    BOOST_CHECK_EXCEPTION(static_cast<void>(outside.get()), error, was_cancelled);
    auto inside = a.async_acquire("lock", with_report(asio::cancel_after(10ms, asio::use_future)));
    BOOST_CHECK_EXCEPTION(static_cast<void>(inside.get()), error, was_cancelled);
}
#endif

BOOST_AUTO_TEST_CASE(total_cancellation_ends_only_the_calls_that_leave_no_trace) {
    client a = connect();
    // The signal reaches the engine in the same turn as the call.
    const auto cancelled_totally = [&](const auto& start) {
        asio::cancellation_signal signal;
        std::promise<error_code> ended;
        const auto handler = [&](error_code code, auto&&...) { ended.set_value(code); };
        asio::post(thread, [&] {
            start(asio::bind_cancellation_slot(signal.slot(), handler));
            signal.emit(asio::cancellation_type::total);
        });
        return ended.get_future().get() == asio::error::operation_aborted;
    };
    lease held = acquire(a, "lock");
    BOOST_TEST(cancelled_totally([&](const auto& token) { a.async_acquire("lock", token); }));
    BOOST_TEST(cancelled_totally([&](const auto& token) { held.async_wait_lost(token); }));
    BOOST_TEST(!cancelled_totally([&](const auto& token) { held.async_extend(token); }));
    BOOST_TEST(!cancelled_totally([&](const auto& token) { held.async_release(token); }));

    held = acquire(a, "lock");
    BOOST_TEST(
        !cancelled_totally([&](const auto& token) { held.async_release_after(1min, token); }));
    BOOST_TEST(!cancelled_totally([&](const auto& token) { a.async_break("lock", false, token); }));
    held = acquire(a, "exported");
    BOOST_TEST(!cancelled_totally([&](const auto& token) { held.async_export(token); }));
    held = acquire(a, "adopted");
    const std::string text = held.async_export(asio::use_future).get();
    BOOST_TEST(!cancelled_totally([&](const auto& token) { a.async_adopt(text, token); }));
    BOOST_TEST(!cancelled_totally([&](const auto& token) { a.async_close(token); }));
}

BOOST_AUTO_TEST_CASE(total_cancellation_does_not_reach_a_body_that_has_begun) {
    client a = connect();
    asio::cancellation_signal signal;
    const auto body = [&](lease&) -> awaitable<int> {
        co_await asio::this_coro::reset_cancellation_state(asio::enable_total_cancellation{});
        signal.emit(asio::cancellation_type::total);
        asio::steady_timer timer{thread, 20ms};
        co_await timer.async_wait(use_awaitable);
        co_return 7;
    };
    BOOST_TEST(a.async_with_lock("lock", body,
                                 asio::bind_cancellation_slot(signal.slot(), asio::use_future))
                   .get() == 7);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
