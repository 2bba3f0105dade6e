#include "integration/common.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/strand.hpp>

#include <atomic>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(threads_tests, live_nodes)

BOOST_AUTO_TEST_CASE(four_threads_share_a_client_while_connections_are_killed) {
    asio::thread_pool pool{4};
    client shared{pool.get_executor(), options()};
    std::atomic<int> holders = 0;
    std::atomic<int> faults = 0;
    const auto work = [&](const std::string& own_name) {
        for (int cycle = 0; cycle != 300; ++cycle) {
            const lease own = acquire(shared, own_name, {.fence = true});
            own.async_wait_lost([](error_code) {});
            own.async_extend([](error_code) {});
            const lease contended = acquire(shared, "contended");
            faults += ++holders == 1 && contended.valid() && own.report().holder ? 0 : 1;
            faults += shared.health().size() == 3 ? 0 : 1;
            --holders;
        }
    };
    {
        const std::jthread killer{[&](const std::stop_token& done) {
            for (std::size_t turn = 0; !done.stop_requested(); ++turn) {
                nodes[turn % 3].command({"CLIENT", "KILL", "TYPE", "normal"});
                std::this_thread::sleep_for(5ms);
            }
        }};
        const std::array workers{std::jthread{work, "1"}, std::jthread{work, "2"},
                                 std::jthread{work, "3"}, std::jthread{work, "4"}};
    }
    BOOST_TEST(faults == 0);
    BOOST_TEST(wait_until([&] { return locks() == 0; }, 5s));
    shared.async_close(asio::use_future).get();
    pool.join();
}

BOOST_AUTO_TEST_CASE(a_handler_that_blocks_stalls_no_renewal_while_another_thread_is_free) {
    asio::thread_pool pool{2};
    for (const asio::any_io_executor& own : {asio::any_io_executor{pool.get_executor()},
                                             asio::any_io_executor{asio::make_strand(pool)}}) {
        client a{own, options()};
        std::promise<bool> promised;
        std::future<bool> still_valid = promised.get_future();
        auto block = [promised = std::move(promised)](error_code, const lease& held) mutable {
            std::this_thread::sleep_for(3s);
            promised.set_value(held.valid());
        };
        a.async_acquire("lock", {.ttl = 2s}, asio::bind_executor(pool, std::move(block)));
        BOOST_TEST(still_valid.get());
    }
}

BOOST_AUTO_TEST_CASE(calls_that_race_cancellation_and_closing_complete_exactly_once) {
    constexpr std::ptrdiff_t calls = 40;
    for (int round = 0; round != 50; ++round) {
        std::array<asio::cancellation_signal, calls> signals;
        std::atomic<int> completed = 0;
        asio::thread_pool pool{4};
        const auto strand = asio::make_strand(pool);
        {
            client a{pool.get_executor(),
                     options({"localhost:" + std::to_string(nodes[0].port())})};
            for (asio::cancellation_signal& signal : signals) {
                const auto handler =
                    asio::bind_executor(strand, [&](error_code, const lease&) { ++completed; });
                a.async_acquire(std::to_string(round),
                                asio::bind_cancellation_slot(signal.slot(), handler));
            }
            std::this_thread::sleep_for(round * 50us);
            for (asio::cancellation_signal& signal : signals)
                asio::post(strand, [&] { signal.emit(asio::cancellation_type::terminal); });
        }
        pool.join();
        BOOST_TEST(completed == calls);
    }
}

BOOST_AUTO_TEST_CASE(leases_can_be_dropped_while_their_execution_context_is_destroyed) {
    for (int round = 0; round != 50; ++round) {
        auto pool = std::make_unique<asio::thread_pool>(2);
        client a{pool->get_executor(), options()};
        const lease watched = acquire(a, "watched" + std::to_string(round));
        std::vector<lease> leases;
        while (leases.size() != 20)
            leases.push_back(acquire(a, std::to_string((round * 100L) + std::ssize(leases))));
        const std::jthread dropper{[&] { leases.clear(); }};
        pool.reset();
        BOOST_TEST(!watched.valid());
    }
}

BOOST_AUTO_TEST_CASE(threads_that_take_turns_see_each_others_writes_and_rising_fences) {
    blocking_client a{options()};
    blocking_client b{options()};
    std::vector<std::uint64_t> fences_of_a; // Guarded only by the lock, which TSan checks.
    std::atomic<int> inside = 0;
    std::atomic<bool> overlapped = false;
    const auto work = [&](blocking_client& locks) {
        for (int cycle = 0; cycle != 200; ++cycle) {
            const lease held = locks.acquire("lock", {.fence = true});
            if (++inside != 1)
                overlapped = true;
            if (&locks == &a)
                fences_of_a.push_back(held.fence());
            --inside;
        }
    };
    {
        std::vector<std::jthread> callers;
        while (callers.size() != 12)
            callers.emplace_back(work, std::ref(callers.size() % 2 == 0 ? a : b));
    }
    BOOST_TEST(!overlapped);
    BOOST_TEST(fences_of_a.size() == 1200U);
    BOOST_TEST(
        (std::ranges::adjacent_find(fences_of_a, std::greater_equal{}) == fences_of_a.end()));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
