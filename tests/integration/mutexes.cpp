#include "integration/common.hpp"

#include <mutex>
#include <thread>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(mutexes_tests, live_nodes)

BOOST_AUTO_TEST_CASE(threads_of_two_clients_take_turns_with_rising_fences) {
    blocking_client a{options()};
    blocking_client b{options()};
    mutex of_a{a, "lock"};
    mutex of_b{b, "lock"};
    std::atomic<int> inside = 0;
    std::atomic<std::uint64_t> last_fence = 0;
    std::atomic<int> good_turns = 0;
    const auto take_turns = [&](mutex* each) {
        for (int turn = 0; turn != 25; ++turn) {
            const std::scoped_lock guard{*each};
            const bool alone = ++inside == 1;
            std::this_thread::yield();
            good_turns +=
                alone && each->valid() && last_fence.exchange(each->fence()) < each->fence() ? 1
                                                                                             : 0;
            --inside;
        }
    };
    {
        const std::array threads{std::jthread{take_turns, &of_a}, std::jthread{take_turns, &of_a},
                                 std::jthread{take_turns, &of_b}, std::jthread{take_turns, &of_b}};
    }
    BOOST_TEST(good_turns == 100);
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
}

BOOST_AUTO_TEST_CASE(a_thread_reenters_through_any_object_and_unlocks_at_its_last_exit) {
    blocking_client a{options()};
    recursive_mutex outer{a, "lock"};
    recursive_mutex inner{a, "lock"};
    const auto free_for_another_thread = [&] {
        return std::async(std::launch::async,
                          [&] { return std::unique_lock{outer, std::try_to_lock}.owns_lock(); })
            .get();
    };
    outer.lock();
    BOOST_TEST(inner.try_lock());
    BOOST_TEST(inner.fence() == outer.fence());
    BOOST_CHECK_THROW(mutex(a, "lock").lock(), std::system_error);
    outer.unlock();
    BOOST_TEST(!free_for_another_thread());
    inner.unlock();
    inner.unlock();
    BOOST_TEST(!outer.valid());
    BOOST_TEST(free_for_another_thread());
}

BOOST_AUTO_TEST_CASE(a_timed_wait_is_false_only_for_a_holder) {
    blocking_client a{options()};
    blocking_client b{options()};
    mutex waiting{b, "lock"};
    lease held = a.acquire("lock");
    BOOST_TEST(!waiting.try_lock_for(0s));
    BOOST_TEST(!std::unique_lock(waiting, 50ms).owns_lock());
    BOOST_TEST(!waiting.try_lock_until(std::chrono::system_clock::now() - 1h));
    a.release(held);
    BOOST_TEST(std::unique_lock(waiting, -1s).owns_lock());
    BOOST_TEST(std::unique_lock(waiting, std::chrono::steady_clock::time_point::max()).owns_lock());

    nodes[0].kill();
    nodes[1].kill();
    BOOST_CHECK_THROW(static_cast<void>(waiting.try_lock()), error);
    BOOST_CHECK_THROW(static_cast<void>(waiting.try_lock_for(50ms)), error);
    auto patient =
        std::async(std::launch::async, [&] { return std::unique_lock{waiting}.owns_lock(); });
    nodes[0].start();
    BOOST_TEST(patient.get());
}

BOOST_AUTO_TEST_CASE(a_lost_mutex_stops_its_token_refuses_reentry_and_unlocks_quietly) {
    blocking_client a{options()};
    recursive_mutex lock{a, "lock", {.ttl = 3s}};
    const std::scoped_lock guard{lock};
    const std::stop_token lost = lock.stop_token();
    BOOST_TEST(!lost.stop_requested());
    a.break_lock("lock");
    BOOST_TEST(wait_until([&] { return lost.stop_requested(); }));
    BOOST_TEST(!lock.valid());
    BOOST_CHECK_EXCEPTION(lock.lock(), error,
                          [](const error& why) { return why.code() == errc::lost; });
    for (support::redis_server& node : nodes)
        node.kill();
}

BOOST_AUTO_TEST_CASE(two_mutexes_in_either_order_do_not_deadlock) {
    blocking_client a{options()};
    mutex first{a, "first"};
    mutex second{a, "second"};
    const auto lock_both = [](mutex* one, mutex* other) {
        int turns = 0;
        while (turns != 20) {
            const std::scoped_lock guard{*one, *other};
            turns += one->valid() && other->valid() ? 1 : 0;
        }
        return turns;
    };
    auto reversed = std::async(std::launch::async, lock_both, &second, &first);
    BOOST_TEST(lock_both(&first, &second) + reversed.get() == 40);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
