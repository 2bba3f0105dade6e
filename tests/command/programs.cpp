// The benchmark and the example service, as their users run them.

#include "command/common.hpp"

#include <nlohmann/json.hpp>

namespace redlock::command {
BOOST_FIXTURE_TEST_SUITE(programs_tests, scripted_shell)

BOOST_AUTO_TEST_CASE(the_benchmark_keeps_to_its_rate_and_to_its_own_keys_on_a_users_nodes) {
    const auto result = nlohmann::json::parse(sh(R"sh(
        redlock-bench --nodes $REDLOCK_NODES --no-restart-guard --scenario solo --subject redlock-fenced \
            --rate 200 --duration 1s --json --svg plots 2>said && grep -q '<polyline' plots/solo.svg || echo failed)sh")
                                                  .output);
    BOOST_TEST(result["samples"] >= 200);
    BOOST_TEST(result["samples"] <= 205); // Those that were due in the warm-up may end after it.
    BOOST_TEST(result["p99_9_us"] >= result["p50_us"]);
    BOOST_TEST(nodes[0].command({"KEYS", "redlock-bench:*"}) == nodes[0].command({"KEYS", "*"}));
    refuses("redlock-bench --nodes $REDLOCK_NODES --scenario frozen-node", 1,
            "needs local servers");
    refuses("redlock-bench --nodes 127.0.0.1:1 redis://:hunter2@127.0.0.1:2", 1, "commas");
}

BOOST_AUTO_TEST_CASE(at_a_fixed_rate_a_stall_shows_in_every_cycle_that_was_due) {
    // Ten are due in each time that one can be made, so the median waits for most of the others.
    const auto result = nlohmann::json::parse(sh(R"sh(
        redlock-bench --nodes $REDLOCK_NODES --no-restart-guard --scenario solo --subject redlock \
            --rate 1000 --hold 10ms --duration 100ms --json 2>said)sh")
                                                  .output);
    BOOST_TEST(result["p50_us"] > 400'000);
}

BOOST_AUTO_TEST_CASE(the_order_service_is_ready_writes_refuses_and_counts) {
    const support::loopback_socket reservation;
    const shell_result result =
        sh("port=" + std::to_string(reservation.reserve_port()) +
           "; '" REDLOCK_EXAMPLES R"sh(/order_service' $port "$REDLOCK_NODES" >log &
        service=$!; ask() { curl -s -o body -w '%{http_code}\n' --noproxy '*' "${@:2}" "http://127.0.0.1:$port$1"; }
        until [ "$(ask /ready)" = 200 ]; do sleep 0.1; done
        until [ "$(ask /orders/42 -d paid)" = 200 ]; do :; done
        hold lock:order:7
        until [ "$(ask /orders/7 -d paid)" = 409 ]; do :; done
        ask /nowhere; ask /metrics; cat body; kill $! $service; wait $service)sh");
    BOOST_TEST(result.output.starts_with("404\n200\n"));
    for (const char* line :
         {"redlock_acquires_total{outcome=\"acquired\"} 1\n",
          "redlock_acquires_total{outcome=\"busy\"} ", "redlock_acquire_seconds_count 1\n",
          "redlock_node_votes{node=\"127.0.0.1:"})
        BOOST_TEST(mentions(result.output, line));
    BOOST_TEST(result.status == 0);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
