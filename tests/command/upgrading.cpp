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
            $A run --slots 1 pool -- env -u REDLOCK_HELD $B run -n --slots 1 pool -- true 2>said; echo $?
            $A run --at-least 1h job -- true; $B run --at-least 1h job -- true 2>said; echo $?
            $B break job:__ran__ >said)sh");
        BOOST_TEST(result.output == "held \"first\",\n75\n75\n");
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
