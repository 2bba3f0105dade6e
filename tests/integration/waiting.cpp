#include "integration/common.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <shared_mutex>

namespace redlock::integration {

struct queueing : live_nodes {
    [[nodiscard]] bool queued(int waiters) const {
        return wait_until([&] {
            return std::ranges::all_of(nodes, [&](const support::redis_server& node) {
                return node.command({"ZCARD", "lock:__redlock__:queue"}) == std::to_string(waiters);
            });
        });
    }

    /// Four clients queue in turn, and must be served so.
    void expect_order(const std::function<void()>& meanwhile) {
        client a = connect();
        lease held = acquire(a, "lock");
        BOOST_TEST_REQUIRE(wait_until([&] { return copies_of(held) == 3; }));
        std::deque<client> clients;
        std::vector<std::future<lease>> waiting;
        for (int place = 1; place <= 4; ++place) {
            waiting.push_back(
                start_acquire(clients.emplace_back(connect()), "lock", {.fence = place % 2 == 0}));
            BOOST_TEST_REQUIRE(queued(place));
        }
        meanwhile();
        for (std::future<lease>& next : waiting) {
            release(held);
            BOOST_TEST_REQUIRE((next.wait_for(20s) == std::future_status::ready));
            held = next.get();
            BOOST_TEST(held.valid());
        }
        release(held);
        BOOST_TEST(wait_until([&] { return nodes[0].command({"KEYS", "lock*"}).empty(); }));
    }

    [[nodiscard]] bool subscribed() const {
        return wait_until([&] {
            return std::ranges::all_of(nodes, [](const support::redis_server& node) {
                return node.info("pubsub_channels") == "4" &&
                       std::ranges::count(node.command({"HVALS", "lock:__redlock__:terms"}), '_') ==
                           16;
            });
        });
    }
};

asio::awaitable<bool> lock_both(client* locks, const char* first, const char* second) {
    bool valid = true;
    for (int turn = 0; turn != 50; ++turn) {
        const lease both = co_await locks->async_acquire_all({first, second}, {.fence = true},
                                                             asio::use_awaitable);
        valid = valid && both.valid() && both.fence("a") != 0 && both.fence("b") != 0;
    }
    co_return valid;
}

BOOST_FIXTURE_TEST_SUITE(waiting_tests, queueing)

BOOST_AUTO_TEST_CASE(waiters_are_told_in_the_order_they_came) {
    expect_order([&] { BOOST_TEST_REQUIRE(subscribed()); });
    BOOST_TEST(nodes[0].info("cmdstat_publish") != "");
}

BOOST_AUTO_TEST_CASE(the_order_survives_killed_subscriptions_and_flushed_scripts) {
    expect_order([&] {
        BOOST_TEST_REQUIRE(subscribed());
        on_all({"CLIENT", "KILL", "TYPE", "pubsub"});
        on_all({"SCRIPT", "FLUSH"});
        BOOST_TEST_REQUIRE(subscribed());
    });
}

BOOST_AUTO_TEST_CASE(the_order_holds_on_servers_that_deny_channels) {
    on_all(
        {"ACL", "SETUSER", "default", nodes[0].is_version_6_0() ? "-subscribe" : "resetchannels"});
    expect_order(
        [&] { BOOST_TEST(wait_until([&] { return log_lines_with("denies channels") == 12; })); });
}

BOOST_AUTO_TEST_CASE(a_shared_mutex_admits_readers_together_and_a_waiting_writer_first) {
    blocking_client a{options()};
    shared_mutex lock{a, "lock"};
    const auto can_read = [&] {
        return std::async(std::launch::async,
                          [&] { return std::shared_lock{lock, std::try_to_lock}.owns_lock(); })
            .get();
    };
    std::shared_lock reading{lock};
    BOOST_TEST(can_read());
    BOOST_CHECK_THROW(lock.lock(), std::system_error);
    auto writer = std::async(std::launch::async, [&] {
        const std::scoped_lock writing{lock};
        return lock.fence();
    });
    BOOST_TEST_REQUIRE(queued(1));
    BOOST_TEST(!can_read());
    const std::uint64_t read_under = lock.fence();
    reading.unlock();
    BOOST_TEST(writer.get() > read_under);
}

BOOST_AUTO_TEST_CASE(a_lingering_mutex_stays_on_the_nodes_until_another_client_asks) {
    blocking_client a{options()};
    blocking_client b{options()};
    mutex ours{a, "lock", {.linger = 1h}};
    mutex theirs{b, "lock"};
    const auto fence_under = [](mutex& lock) {
        const std::scoped_lock guard{lock};
        return lock.fence();
    };
    const std::uint64_t first = fence_under(ours);
    BOOST_TEST(fence_under(ours) == first + 1);
    BOOST_TEST(b.inspect("lock").holder.has_value());
    const std::uint64_t handed_over = fence_under(theirs);
    BOOST_TEST(handed_over > first + 1);
    BOOST_TEST(fence_under(ours) > handed_over);
    BOOST_TEST(wait_until([&] { return std::unique_lock{theirs, std::try_to_lock}.owns_lock(); }));

    fence_under(ours);
    a.close();
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
    BOOST_TEST(a.stats().released == 4U);
}

BOOST_AUTO_TEST_CASE(each_reader_on_a_shared_grant_is_counted) {
    client a = connect();
    lease blocking = acquire(a, "lock");
    std::vector<std::future<lease>> readers;
    while (readers.size() != 10)
        readers.push_back(start_acquire(a, "lock", {.shared = true}));
    release(blocking);
    for (std::future<lease>& each : readers) {
        lease held = each.get();
        BOOST_TEST(held.valid());
        BOOST_TEST(release(held) == release_status::released);
    }
    BOOST_TEST(a.stats().acquired == 11U);
    BOOST_TEST(a.stats().released == 11U);
}

BOOST_AUTO_TEST_CASE(a_semaphore_is_filled_and_never_overfilled) {
    blocking_client a{options()};
    blocking_client b{options()};
    std::atomic<int> inside = 0;
    std::atomic<bool> was_full = false;
    const auto work = [&](blocking_client* locks) {
        mutex slot{*locks, "pool", {.slots = 3}};
        bool within_limit = true;
        for (int turn = 0; turn != 20; ++turn) {
            const std::scoped_lock guard{slot};
            within_limit = ++inside <= 3 && within_limit;
            within_limit = wait_until([&] { return was_full || inside >= 3; }) && within_limit;
            was_full = true;
            std::this_thread::yield();
            --inside;
        }
        return within_limit;
    };
    std::vector<std::future<bool>> workers;
    while (workers.size() != 8)
        workers.push_back(std::async(std::launch::async, work, workers.size() % 2 == 0 ? &a : &b));
    for (std::future<bool>& each : workers)
        BOOST_TEST(each.get());
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
}

BOOST_AUTO_TEST_CASE(two_names_in_opposite_orders_never_deadlock) {
    client a = connect();
    client b = connect();
    auto one = asio::co_spawn(thread, lock_both(&a, "a", "b"), asio::use_future);
    auto other = asio::co_spawn(thread, lock_both(&b, "b", "a"), asio::use_future);
    BOOST_TEST(one.get());
    BOOST_TEST(other.get());
    BOOST_TEST(wait_until([&] { return locks() == 0; }));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
