#include "command/common.hpp"

#include <nlohmann/json.hpp>

namespace redlock::command {
BOOST_FIXTURE_TEST_SUITE(scheduling_tests, scripted_shell)

BOOST_AUTO_TEST_CASE(history_and_status_show_each_run_and_how_it_ended) {
    const shell_result result = sh(R"sh(
        $R cron --task report --attempts 2 '*/4 * * * * *' job -- sh -c 'echo $REDLOCK_TICK >tick$REDLOCK_ATTEMPT; exit $((6 - 3 * REDLOCK_ATTEMPT))' 2>log &
        until_exists tick2; kill $!; wait $!; $R history --json job)sh");
    const auto runs = nlohmann::json::parse(result.output);
    BOOST_TEST_REQUIRE(runs.size() >= 2U);
    BOOST_TEST(runs[0]["state"] == "succeeded");
    BOOST_TEST(runs[0]["tick"].get<std::string>() + '\n' == sh("cat tick2").output);
    BOOST_TEST(runs[0]["runner"]["task"] == "report");
    BOOST_TEST(runs[0]["duration_ms"] >= 0);
    BOOST_TEST(runs[1]["tick"] == runs[0]["tick"]);
    BOOST_TEST(runs[1]["detail"] == "exit status 3");
    BOOST_TEST(mentions(sh("$R history job").output, "failed \"exit status 3\""));
    BOOST_TEST(mentions(sh("$R status job").output, "  last run: tick 2"));
    BOOST_TEST(nlohmann::json::parse(sh("$R status --json job").output)["last_run"]["age_ms"] >= 0);
    refuses("$R history other", 0, "no run of \"other\"");
}

BOOST_AUTO_TEST_CASE(cron_says_its_zone_and_its_next_ticks) {
    const auto first_lines = [&](const std::string& variable, const std::string& expression) {
        return sh("rm -f log; " + variable + " $R cron '" + expression +
                  "' job -- true 2>log &\n"
                  "until grep -qs scheduled log; do sleep 0.01; done; kill $!; wait; cat log")
            .output;
    };
    BOOST_TEST(mentions(first_lines("CRON_TZ=Asia/Tokyo", "0 0 12 ? 1 2#1"),
                        "is scheduled in Asia/Tokyo; its next ticks are Tue 2"));
    const std::string with_tz = first_lines("TZ=Asia/Tokyo", "@yearly");
    BOOST_TEST(mentions(with_tz, "TZ is not used"));
    BOOST_TEST(mentions(with_tz, "is scheduled in UTC"));
}

BOOST_AUTO_TEST_CASE(the_first_term_lets_a_run_finish_and_the_second_or_the_grace_stops_it) {
    BOOST_TEST(sh(R"sh(
        start() { rm -f started go; $R cron "$@" -- sh -c 'echo >started; until [ -s go ]; do sleep 0.01; done' 2>log & until_exists started; }
        ended() { wait $!; echo $? $($R history --json $1 | grep -o '"state":"[a-z]*"'); }
        start '* * * * * *' a; kill $!; sleep 0.3; echo >go; ended a
        start --grace 1h '* * * * * *' b; while kill $! 2>said; do sleep 0.1; done; ended b
        start --grace 100ms '* * * * * *' c; kill $!; ended c; grep -c 'end of --grace' log)sh")
                   .output == "0 \"state\":\"succeeded\"\n0 \"state\":\"failed\"\n"
                              "0 \"state\":\"failed\"\n1\n");
}

BOOST_AUTO_TEST_CASE(orphans_that_cron_inherits_are_reaped_and_cannot_reenter) {
    BOOST_TEST(sh(R"sh(
        cat >job <<'END'
[ -s orphan ] && { echo >second; exec sleep 600; }
(until [ -s second ]; do sleep 0.01; done; $R run -qn job -- true; echo $? >entered) & echo $! >orphan
END
        $R cron --keep-background --grace 0 '* * * * * *' job -- sh job 2>log &
        until_exists entered; while [ -e /proc/$(cat orphan) ]; do sleep 0.01; done
        kill $!; wait; cat entered)sh")
                   .output == "75\n");
}

BOOST_AUTO_TEST_CASE(at_least_holds_through_the_documented_rolling_restart) {
    const std::string guarded = "redlock --max-ttl 1s --node-timeout 60s ";
    const std::string once = guarded + "run -q --at-least 23h job -- echo ran";
    BOOST_TEST(sh(once).output == "ran\n");
    for (support::redis_server& node : nodes) {
        BOOST_TEST(sh(guarded + "doctor --wait 50s").status == 0);
        node.kill();
        node.start();
    }
    BOOST_TEST(sh(once).status == 75);
    BOOST_TEST(sh(guarded + "doctor --wait 50s").status == 0);
    nodes[0].command({"DEL", "job:__ran__"});
    nodes[1].command({"DEL", "job:__ran__"});
    BOOST_TEST(sh(once).status == 75);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
