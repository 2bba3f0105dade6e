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

BOOST_AUTO_TEST_CASE(rivals_that_lock_two_mutexes_in_either_order_make_steady_progress) {
    constexpr std::uint64_t turns = 20;
    const auto lock_both = [&](const char* one_name, const char* other_name) {
        blocking_client own{options()};
        mutex one{own, one_name};
        mutex other{own, other_name};
        for (std::uint64_t turn = 0; turn != turns;) {
            const std::scoped_lock guard{one, other};
            turn += one.valid() && other.valid() ? 1U : 0U;
            std::this_thread::sleep_for(1ms);
        }
        return own.stats().acquired;
    };
    std::vector<std::future<std::uint64_t>> rivals;
    while (rivals.size() != 6) {
        rivals.push_back(std::async(std::launch::async, lock_both, "a", "b"));
        rivals.push_back(std::async(std::launch::async, lock_both, "b", "a"));
    }
    std::uint64_t acquired = 0;
    for (auto& each : rivals)
        acquired += each.get();
    // A turn takes two, or three if it starts from "b". The rest is for waits that a stall cut off.
    BOOST_TEST(acquired < 5 * turns * rivals.size());
}

BOOST_AUTO_TEST_CASE(an_unlock_by_another_thread_is_logged_and_changes_nothing) {
    blocking_client a{options()};
    mutex lock{a, "account"};
    const std::scoped_lock guard{lock};
    std::jthread{[&] { lock.unlock(); }}.join();
    BOOST_TEST(log_lines_with("\"account\" was unlocked by a thread that does not hold it") == 1);
    BOOST_TEST(lock.valid());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
