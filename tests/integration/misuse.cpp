// Slips that must not compile, or must do what their author meant.

#include "integration/common.hpp"

#include "common/signals.hpp"

#include <csignal>
#include <set>
#include <sstream>

#include <dlfcn.h>

namespace redlock::integration {
BOOST_FIXTURE_TEST_SUITE(misuse_tests, live_nodes)

template <class Client>
concept takes_two_names_for_one =
    requires(Client& locks) { locks.acquire({"a", "b"}); } ||
    requires(Client& locks) { locks.try_acquire({"a", "b"}); } ||
    requires(Client& locks) { locks.async_acquire({"a", "b"}); } ||
    requires(Client& locks) { locks.async_try_acquire({"a", "b"}, asio::use_future); } ||
    requires(Client& locks) { locks.inspect({"a", "b"}); } ||
    requires(Client& locks) { mutex{locks, {"a", "b"}}; } ||
    requires(Client& locks) { election{locks, {"a", "b"}}; };

BOOST_AUTO_TEST_CASE(two_names_in_braces_are_not_one_name) {
    static_assert(!takes_two_names_for_one<blocking_client>);
    static_assert(!takes_two_names_for_one<client>);
    blocking_client a{options()};
    BOOST_TEST(a.acquire({"one name", 3}).name() == "one");
}

BOOST_AUTO_TEST_CASE(options_own_their_label) {
    client a = connect();
    for (const std::size_t size : {std::size_t{40}, max_task_size}) {
        const acquire_options named{.task = std::string(size, 't')};
        [[maybe_unused]] const std::string reuses_the_memory(size, 'x');
        BOOST_TEST(acquire(a, "lock", named).report().holder.value().task ==
                   std::string(size, 't'));
    }
    const acquire_options too_long{.task = std::string(max_task_size + 1, 't')};
    BOOST_TEST(mentions(acquire(a, "lock", too_long).report().detail, "task has 1025 bytes"));
}

BOOST_AUTO_TEST_CASE(owners_made_in_a_plug_in_differ_from_all_others) {
    std::vector<owner> made;
    for (int load = 0; load != 2; ++load) {
        void* plug_in = ::dlopen(REDLOCK_PLUG_IN, RTLD_NOW | RTLD_LOCAL);
        BOOST_TEST_REQUIRE(plug_in != nullptr);
        const auto add_owner =
            reinterpret_cast<void (*)(std::vector<owner>&)>(::dlsym(plug_in, "add_owner"));
        for (int count = 0; count != 100; ++count) {
            add_owner(made);
            made.emplace_back();
        }
        ::dlclose(plug_in);
    }
    BOOST_TEST(std::set(made.begin(), made.end()).size() == 400U);
}

BOOST_AUTO_TEST_CASE(a_report_prints_as_its_message) {
    client a = connect();
    const report refused = acquire(a, "").report();
    logger->warn("{}", refused);
    BOOST_TEST(log_lines_with(refused.message()) == 1);
    BOOST_TEST(fmt::format("{}", refused) == refused.message());
    BOOST_TEST((std::ostringstream{} << refused).str() == refused.message());
}

/// Of the calling thread.
bool blocks_term_and_not_segv() {
    ::sigset_t blocked{};
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return ::sigismember(&blocked, SIGTERM) == 1 && ::sigismember(&blocked, SIGSEGV) == 0;
}

BOOST_AUTO_TEST_CASE(the_librarys_threads_leave_signals_to_the_program) {
    blocking_client a{options()};
    BOOST_TEST(
        asio::post(a.async().get_executor(), asio::use_future(blocks_term_and_not_segv)).get());

    std::promise<bool> without_a_client;
    lease{}.async_wait_lost(
        [&](error_code) { without_a_client.set_value(blocks_term_and_not_segv()); });
    BOOST_TEST(without_a_client.get_future().get());

    BOOST_TEST(!blocks_term_and_not_segv());
}

BOOST_AUTO_TEST_CASE(a_jobs_function_has_the_signal_mask_of_the_thread_that_started_it) {
    blocking_client a{options()};
    const auto blocks_in_a_job = [&] {
        bool blocks = false;
        const std::string every_second = "* * * * * *";
        scheduled_job job{a, "job", every_second, [&](const job_run&) {
                              blocks = blocks_term_and_not_segv();
                              job.stop();
                          }};
        job.run();
        return blocks;
    };
    BOOST_TEST(!blocks_in_a_job());
    BOOST_TEST(with_signals_blocked(blocks_in_a_job));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
