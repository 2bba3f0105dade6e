// The last release's command beside today's, on the same nodes.

#include "command/common.hpp"

#include "support/documents.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::command {

#ifdef REDLOCK_RELEASED
constexpr std::string_view released = REDLOCK_RELEASED;
#else
constexpr std::string_view released;
#endif

/// Both log in with the ACL of the release's documents. They are $OLD and $NEW.
struct two_versions : scripted_shell {
    two_versions() {
        std::string list;
        for (const support::redis_server& node : nodes) {
            support::allow_as_documented(node,
                                         fmt::format("{}/source/docs/connections.md", released));
            list += "redis://redlock:PASSWORD@" + node.address() + ',';
        }
        prelude =
            fmt::format("REDLOCK_NODES={}; flags='--prefix lock: --max-ttl 3s --node-timeout 60s'\n"
                        "OLD=\"{}/build/bin/redlock $flags\"; NEW=\"redlock $flags\"\n"
                        "$OLD doctor --wait 50s >/dev/null 2>&1\n",
                        list, released);
    }

    std::string prelude;
};

BOOST_FIXTURE_TEST_SUITE(upgrading_tests, two_versions,
                         *boost::unit_test::precondition([](auto) { return !released.empty(); }))

BOOST_AUTO_TEST_CASE(both_versions_take_turns_with_rising_fences_under_the_released_acl) {
    const shell_result result = sh(prelude + R"sh(
        turns() { for turn in $(seq 15); do
            $1 run lock -- sh -c 'mkdir inside && echo $REDLOCK_FENCE >>fences && sleep 0.01 && rmdir inside' 2>>said || echo failed
            $1 run --shared lock -- sh -c '! test -d inside' 2>>said || echo failed
        done; }
        turns "$OLD" & turns "$NEW" & turns "$OLD" & turns "$NEW"; wait
        sort -n -u -c fences && wc -l <fences)sh");
    BOOST_TEST(result.output == "60\n");
    for (const support::redis_server& node : nodes)
        BOOST_TEST(node.command({"ACL", "LOG"}) == "");
}

BOOST_AUTO_TEST_CASE(each_version_reads_and_respects_what_the_other_has_stored) {
    for (const std::string order : {"A=$OLD B=$NEW", "A=$NEW B=$OLD"}) {
        const shell_result result = sh(prelude + order + R"sh(
            $A run --task first lock -- $B status lock | head -1 | cut -d' ' -f2,10
            rm -f in; $A run --slots 1 pool -- sh -c 'echo >in; exec sleep 600' & until_exists in
            $B run -n --slots 1 pool -- true 2>said; echo $?; kill $!; wait
            $A run --at-least 1h job -- true; $B run --at-least 1h job -- true 2>said; echo $?
            $B break job:__ran__ >said)sh");
        BOOST_TEST(result.output == "held \"first\",\n75\n75\n");
    }
}

BOOST_AUTO_TEST_CASE(a_fleet_of_both_versions_runs_no_tick_twice) {
    const shell_result result = sh(prelude + R"sh(
        $OLD cron '* * * * * *' job -- true 2>old & old=$!
        $NEW cron '* * * * * *' job -- true 2>new & new=$!
        seen() { [ "$(grep -cs "$2" $1)" -ge $3 ] 2>said; }
        # Each in turn is held up across the start of a tick, and then finds that the other has run it.
        hold_up() { until seen $2 'run by' $3; do
            sleep 0.$(printf %03d $(((1900 - 10#$(date +%3N)) % 1000))); kill -STOP $1; sleep 0.4; kill -CONT $1; sleep 0.1; done; }
        hold_up $old old 2; hold_up $new new 2
        until seen new 'run by\|running here' 7; do sleep 0.1; done
        kill $old $new; wait
        grep -ho 'tick .*: running here' old new | sort | uniq -d; grep -l 'running here' old new)sh");
    BOOST_TEST(result.output == "old\nnew\n");
    for (const support::redis_server& node : nodes)
        BOOST_TEST(node.command({"ACL", "LOG"}) == "");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
