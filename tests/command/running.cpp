#include "command/common.hpp"

namespace redlock::command {
BOOST_FIXTURE_TEST_SUITE(running_tests, scripted_shell)

BOOST_AUTO_TEST_CASE(streams_arguments_and_the_exit_status_pass_through) {
    const shell_result result = sh(R"sh(
        echo in | $R run 'a b' -- sh -c 'cat; echo "$REDLOCK_NAME" "$@" >&2; echo fd >&7; exit 3' sh --ttl '$x' -- 7>&1
        echo $?
        $R run lock -- sh -c 'kill -USR1 $$'; echo $?
        $R run lock -- sh -c 'yes | head -n 1' <&- 2>&-
        first=$($R run lock -- printenv REDLOCK_FENCE)
        [ "$($R run lock -- printenv REDLOCK_FENCE)" -gt "$first" ])sh");
    BOOST_TEST(result.output == "in\na b --ttl $x --\nfd\n3\n138\ny\n");
    BOOST_TEST(result.status == 0);
    BOOST_TEST(nodes[0].command({"EXISTS", "lock", "a b"}) == "0");
    refuses("$R run lock -- no-such-program", 127, "No such file");
    refuses("$R run lock -- 'echo hello'", 127, "sh -c");
    refuses("$R run lock -- /", 126, "Permission denied");
}

BOOST_AUTO_TEST_CASE(a_held_lock_is_refused_or_waited_for) {
    const shell_result result = sh(R"sh(
        hold lock --task backup; holder=$!
        $R run -n lock -- echo no 2>said; echo $?; grep -c 'held by 127.0.0.1.*task "backup"' said
        $R run -n -E 0 lock -- echo no 2>said; echo $?
        $R run --wait 50ms lock -- echo no 2>said; echo $?
        $R run lock -- echo no 2>given-up & until_exists given-up; kill $!; wait $!; echo $?
        $R run lock -- echo yes 2>waiting & until_exists waiting; grep -c 'waiting for "lock"' waiting
        kill $holder; wait $!; wait $holder)sh");
    BOOST_TEST(result.output == "75\n1\n0\n75\n143\n1\nyes\n");
    BOOST_TEST(result.status == 143);
}

BOOST_AUTO_TEST_CASE(concurrent_runs_never_overlap) {
    BOOST_TEST(sh(R"sh(
        echo 0 >count
        for i in $(seq 12); do
            $R run lock -- sh -c 'n=$(cat count); sleep 0.02; echo $((n + 1)) >count' 2>/dev/null &
        done; wait; cat count)sh")
                   .output == "12\n");
}

BOOST_AUTO_TEST_CASE(a_nested_run_reenters_but_a_copied_environment_does_not) {
    BOOST_TEST(sh(R"sh(
        $R run a -- sh -c '$R run b -- $R run -n a -- test $REDLOCK_FENCE; $R run -n a -- printenv REDLOCK_FENCE >inner
                           [ $(cat inner) = $REDLOCK_FENCE ]'; echo $?
        $R run a -- sh -c 'printenv REDLOCK_HELD >copy; exec sleep 600' & until_exists copy
        REDLOCK_HELD=$(cat copy) $R run -n a -- echo no 2>said; echo $?
        kill $!; wait)sh")
                   .output == "0\n75\n");
}

BOOST_AUTO_TEST_CASE(a_nested_run_reenters_without_the_environment_and_by_other_addresses) {
    BOOST_TEST(sh(R"sh(
        export OTHERS=${REDLOCK_NODES//127.0.0.1/localhost}
        $R run a -- sh -c 'for nodes in $REDLOCK_NODES $OTHERS; do
            [ $(env -i PATH=$PATH $R run --nodes $nodes a -- printenv REDLOCK_FENCE) = $REDLOCK_FENCE ] && echo same; done'
        hold a; $R run b -- env -i PATH=$PATH $R run -n --nodes $OTHERS a -- echo no 2>said; echo $?
        kill $!; wait)sh")
                   .output == "same\nsame\n75\n");
}

BOOST_AUTO_TEST_CASE(quiet_prints_only_failures_and_flags_come_from_variables) {
    BOOST_TEST(sh(R"sh(
        hold lock; $R run -q -n -E 0 lock -- echo no; echo $?
        REDLOCK_QUIET=1 $R run --wait 50ms lock -- echo no; echo $?
        export REDLOCK_PREFIX=other: REDLOCK_NO_RESTART_GUARD=true REDLOCK_NODE_TIMEOUT=1m REDLOCK_MAX_TTL=1h30m
        redlock run -n --ttl '1h 29m' lock -- echo yes
        redlock --prefix '' run -qn lock -- echo no; redlock run --prefix '' -qn lock -- echo no
        kill $!; wait)sh")
                   .output == "0\n75\nyes\n");
    refuses("$R run -q --ttl 1m lock -- true", 64, "raise --max-ttl");
    refuses("REDLOCK_MAX_TTL=soon $R status lock", 64, "--max-ttl is \"soon\"");
}

BOOST_AUTO_TEST_CASE(at_least_lets_one_of_several_run_and_outlives_max_ttl) {
    BOOST_TEST(sh("for i in 1 2 3; do $R run --at-least 1h lock -- echo ran 2>said$i & done; wait")
                   .output == "ran\n");
    refuses("$R run --at-least 1h lock -- echo ran", 75, "was run by 127.0.0.1");
    BOOST_TEST(std::stoi(nodes[0].command({"TTL", "lock:__ran__"})) +
                   std::stoi(nodes[1].command({"TTL", "lock:__ran__"})) >
               3000);
    BOOST_TEST(sh(R"sh(
        $R break lock:__ran__ >said
        hold lock; $R run --at-least 1h lock -- echo no 2>said; echo $?
        kill $!; wait; $R run --at-least 1h lock -- echo again)sh")
                   .output == "75\nagain\n");
}

BOOST_AUTO_TEST_CASE(a_missing_program_or_a_bad_name_takes_no_turn) {
    refuses("$R run --at-least 1h lock -- ./nope", 127, "No such file");
    refuses("$R cron '* * * * * *' lock -- nope", 127, "No such file");
    BOOST_TEST(sh("$R run --at-least 1h lock -- echo ran").output == "ran\n");
    for (const support::redis_server& node : nodes)
        node.command({"SET", "data", "1"});
    refuses("$R cron @daily data -- true", 64, "in use for something else");
}

BOOST_AUTO_TEST_CASE(shared_runs_exclude_only_the_others) {
    BOOST_TEST(sh(R"sh(
        hold --shared lock; $R run -n -s lock -- sh -c '$R status lock | grep -c "shared by.* and 1 more"; $R list | grep -c shared'
        $R run -n lock -- echo no 2>said; echo $?
        $R run -s lock -- $R run lock -- echo no 2>said; echo $?
        kill $!; wait; $R run -n lock -- $R run -n -s lock -- echo yes)sh")
                   .output == "1\n1\n75\n64\nyes\n");
}

BOOST_AUTO_TEST_CASE(slots_admit_that_many_runs_and_tell_each_its_number) {
    BOOST_TEST(sh(R"sh(
        for i in 1 2; do $R run --slots 2 lock -- sh -c 'echo >slot$REDLOCK_SLOT; exec sleep 600' 2>said$i & done
        until_exists slot0; until_exists slot1; second=$!
        $R run -n --slots 2 lock -- echo no 2>said; echo $?
        $R run --slots 2 lock -- echo yes 2>waiting & until_exists waiting
        kill $second; wait $!; kill %1; wait)sh")
                   .output == "75\nyes\n");
}

BOOST_AUTO_TEST_CASE(cron_runs_each_tick_on_one_instance_and_the_others_say_which) {
    BOOST_TEST(sh(R"sh(
        for i in 1 2 3; do $R cron --task t$i '* * * * * *' lock -- sh -c 'echo >>runs' 2>log$i & done
        until [ "$(cat log? | grep -c 'run by 127.0.0.1.*task "t.")')" -ge 6 ]; do sleep 0.1; done 2>/dev/null
        kill $(jobs -p); wait $!; echo $?; wait
        grep -ho 'tick .*: running here' log? | sort | uniq -d
        [ $(wc -l <runs) -ge 2 ] && echo ran)sh")
                   .output == "0\nran\n");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
