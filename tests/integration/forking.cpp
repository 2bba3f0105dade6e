#include "integration/common.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

#include <mutex>

#include <sys/wait.h>

namespace redlock::integration {

/// No thread but the library's, so that a child can go on where its parent was.
struct forking {
    /// Runs `program`, which calls `fork_here` once. The child then exits with status 0 if the
    /// program returns true there. The parent must be done with `child_succeeds` by then.
    void run(const std::function<bool()>& program) const {
        bool passed = false;
        try {
            passed = program();
        } catch (...) {
            if (child != 0)
                throw;
        }
        if (child == 0)
            ::_exit(passed ? 0 : 1);
        BOOST_TEST(passed);
    }

    /// Returns whether this is the child, which is killed if it hangs.
    bool fork_here() {
        child = support::checked(::fork(), "fork");
        if (child == 0)
            ::alarm(30);
        return child == 0;
    }

    [[nodiscard]] bool child_succeeds() const {
        int status = -1;
        ::waitpid(child, &status, 0);
        return status == 0;
    }

    [[nodiscard]] bool is_locked(const std::string& name) const {
        return node.command({"EXISTS", name}) == "1";
    }

    static bool names_fork(const std::function<void()>& call) try {
        call();
        return false;
    } catch (const boost::system::system_error& refusal) {
        return refusal.code() == errc::forked &&
               std::string_view{refusal.what()}.find("fork") != std::string_view::npos;
    }

    support::redis_server node;
    client_options options{
        .nodes = {node.address()}, .node_timeout = 10min, .restart_guard = false};
    ::pid_t child = -1;
};

BOOST_FIXTURE_TEST_SUITE(forking_tests, forking)

BOOST_AUTO_TEST_CASE(a_child_that_unwinds_a_blocking_client_leaves_its_parents_locks_alone) {
    run([&] {
        blocking_client locks{options};
        const lease held = locks.acquire("lease");
        mutex other{locks, "mutex"};
        const std::scoped_lock guard{other};
        if (fork_here()) {
            return !held.valid() && !other.valid() && held.stop_token().stop_requested() &&
                   held.report().code == errc::forked;
        }
        BOOST_TEST(child_succeeds());
        locks.extend(held);
        return is_locked("lease") && is_locked("mutex") && other.valid();
    });
}

#ifndef __SANITIZE_THREAD__ // TSan cannot follow a thread that the child of a threaded parent
                            // starts.
BOOST_AUTO_TEST_CASE(every_call_on_an_inherited_client_names_fork) {
    run([&] {
        blocking_client locks{options};
        lease held = locks.acquire("lock");
        if (!fork_here())
            return child_succeeds() && held.valid() && is_locked("lock") && !is_locked("other");
        const auto body = [](lease&) -> asio::awaitable<void> { co_return; };
        const std::vector<std::function<void()>> calls{
            [&] { static_cast<void>(locks.acquire("other")); },
            [&] { locks.release(held); },
            [&] { static_cast<void>(locks.stats()); },
            [&] { mutex{locks, "other"}.lock(); },
            [&] {
                static_cast<void>(locks.async().async_acquire("other", asio::use_future).get());
            },
            [&] { locks.async().async_with_lock("other", body, asio::use_future).get(); },
            [&] { locks.async().async_close([](error_code) {}); },
            [&] { held.async_extend(asio::use_future).get(); },
            [&] { scheduled_job{locks, "job", "@daily", [](const job_run&) {}}.run(); }};
        return std::ranges::all_of(calls, names_fork);
    });
}
#endif

BOOST_AUTO_TEST_CASE(a_child_that_returns_from_a_coroutine_ends_its_event_loop) {
    run([&] {
        bool passed = false;
        const auto program = [&]() -> asio::awaitable<void> {
            client locks{co_await asio::this_coro::executor, options};
            const lease held = co_await locks.async_acquire("lock");
            locks.async_acquire("lock", [&](error_code code, const lease&) {
                passed = passed && (child != 0 || code == errc::forked);
            });
            co_await locks.async_wait_ready();
            if (fork_here()) {
                passed = !held.valid();
                co_return;
            }
            BOOST_TEST(child_succeeds());
            co_await held.async_extend();
            passed = is_locked("lock");
        };
        asio::io_context io;
        asio::co_spawn(io, program, asio::detached);
        io.run();
        return passed;
    });
}

BOOST_AUTO_TEST_CASE(a_child_that_drops_its_lease_is_not_kept_waiting_by_a_client_that_lives_on) {
    run([&] {
        asio::io_context io;
        client locks{io, options};
        const auto program = [&]() -> asio::awaitable<void> {
            const lease held = co_await locks.async_acquire("lock");
            if (fork_here())
                co_return;
            BOOST_TEST(child_succeeds());
            co_await locks.async_close();
        };
        asio::co_spawn(io, program, asio::detached);
        io.run();
        return is_locked("lock");
    });
}

BOOST_AUTO_TEST_CASE(a_child_that_runs_the_event_loop_cannot_read_its_parents_replies) {
    run([&] {
        asio::io_context io;
        client locks{io, options};
        std::future<void> ready = locks.async_wait_ready(asio::use_future);
        while (ready.wait_for(0s) != std::future_status::ready)
            io.run_one();
        std::future<lease> pending = start_acquire(locks, "lock");
        io.run_one(); // Sends it.
        BOOST_TEST_REQUIRE(wait_until([&] { return is_locked("lock"); }));
        if (fork_here()) {
            io.notify_fork(asio::execution_context::fork_child);
            io.run();
            return pending.get().report().code == errc::forked;
        }
        BOOST_TEST(child_succeeds());
        BOOST_TEST_REQUIRE(wait_until([&] {
            io.poll();
            return pending.wait_for(0s) == std::future_status::ready;
        }));
        return pending.get().valid();
    });
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
