#include "unit/common.hpp"

#include <limits>

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(settings_tests, world)

constexpr interval not_a_number{std::numeric_limits<double>::quiet_NaN()};

std::string refusal_of(const client_options& options, std::size_t node_count = 3) {
    try {
        world{node_count}.add_client(options);
    } catch (const error& refusal) {
        BOOST_TEST(refusal.code() == errc::invalid_option);
        return refusal.what();
    }
    return "accepted";
}

BOOST_AUTO_TEST_CASE(bad_client_options_are_refused_by_name) {
    BOOST_TEST(mentions(refusal_of({}, 0), "nodes has 0 addresses"));
    BOOST_TEST(mentions(refusal_of({}, max_nodes + 1), "nodes has 17 addresses"));
    BOOST_TEST(mentions(refusal_of({.ttl = 11s}), "raise max_ttl"));
    BOOST_TEST(mentions(refusal_of({.max_ttl = 2ms}), "max_ttl is 2 ms"));
    BOOST_TEST(mentions(refusal_of({.max_ttl = std::chrono::hours::max()}), "max_ttl"));
    BOOST_TEST(mentions(refusal_of({.drift_factor = -0.1}), "drift_factor"));
    BOOST_TEST(mentions(refusal_of({.drift_factor = not_a_number.count()}), "drift_factor"));
    BOOST_TEST(mentions(refusal_of({.node_timeout = 0s}), "node_timeout"));
    BOOST_TEST(mentions(refusal_of({.health_check_interval = -1s}), "health_check_interval"));
    BOOST_TEST(mentions(refusal_of({.max_operations = 0}), "max_operations"));
    BOOST_TEST(refusal_of({.max_ttl = 1.5s}, max_nodes) == "accepted");
}

BOOST_AUTO_TEST_CASE(bad_calls_are_refused_before_anything_is_sent) {
    client& a = connected_client();
    const auto refused = [&](std::string_view name, const acquire_options& options) {
        const call tried = await(a.acquire(name, options));
        BOOST_TEST_REQUIRE(tried->code == errc::invalid_option);
        return tried->report->message();
    };
    for (const interval ttl : {interval{0s}, interval{-1s}, interval{2ms}, interval{11s},
                               interval{std::chrono::milliseconds::max()}, not_a_number})
        BOOST_TEST(mentions(refused("lock", {.ttl = ttl}), "ttl is"));
    BOOST_TEST(mentions(refused("", {}), "name has 0 bytes"));
    BOOST_TEST(mentions(refused(std::string(max_name_size + 1, 'x'), {}), "name has 8193 bytes"));
    BOOST_TEST(mentions(refused("app:__redlock__:marker", {}), "the library's own"));
    BOOST_TEST(mentions(refused("lock", {.task = std::string(max_task_size + 1, 'x')}), "task"));
    BOOST_TEST(mentions(refused("lock", {.max_hold = 0s}), "max_hold"));
    BOOST_TEST(mentions(refused("lock", {.timeout = not_a_number}), "timeout"));
    BOOST_TEST(await(a.acquire("lock", {.timeout = -1s}))->code == errc::timed_out);
    run_for(1s);
    BOOST_TEST(lock_commands() == 0U);
}

BOOST_AUTO_TEST_CASE(the_largest_duration_means_no_limit) {
    client& a = connected_client();
    const auto longest = std::chrono::hours::max();
    BOOST_TEST(a.valid(await(a.acquire("lock", {.timeout = longest, .max_hold = longest}))));
}

BOOST_AUTO_TEST_CASE(the_default_ttl_follows_a_smaller_max_ttl) {
    client& a = connected_client({.max_ttl = 2s});
    BOOST_TEST(a.remaining(await(a.acquire("lock"))) == 1977ms);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
