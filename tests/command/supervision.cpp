#include "command/common.hpp"

namespace redlock::command {

/// `family` ignores TERM, and has a child, and a grandchild in a session of its own.
constexpr std::string_view family = R"sh(
cat >family <<'END'
trap 'echo >termed' TERM
(trap '' TERM; exec sleep 600) & echo $! >child
(trap '' TERM; setsid sh -c 'echo $$ >stray; exec sleep 600' &)
echo $PPID >guardian; echo $$ >parent
while :; do wait; done
END
start_family() { $R run "$@" lock -- sh family 2>said & until_exists parent; until_exists stray; }
survivors() { for each in parent child stray; do grep -qs '^State:.[^Z]' /proc/$(cat $each)/status && echo $each; done; }
export -f survivors
)sh";

BOOST_FIXTURE_TEST_SUITE(supervision_tests, scripted_shell)

BOOST_AUTO_TEST_CASE(a_lost_lock_gets_term_and_then_kill_before_anyone_else_has_it) {
    BOOST_TEST(sh(std::string{family} + R"sh(
        start_family --ttl 4s; $R break lock >broken
        $R run lock -- bash -c 'survivors; ls termed' 2>waited
        wait $!; echo $?; grep -c 'the lease is lost; broken by 127.0.0.1.*the command was stopped' said)sh")
                   .output == "termed\n76\n1\n");
}

BOOST_AUTO_TEST_CASE(the_command_is_stopped_in_time_while_redlock_is_frozen) {
    BOOST_TEST(sh(std::string{family} + R"sh(
        start_family --ttl 4s; kill -STOP $!
        $R run lock -- bash -c 'survivors; ls termed' 2>waited
        kill -CONT $!; wait $!; echo $?)sh")
                   .output == "termed\n76\n");
}

BOOST_AUTO_TEST_CASE(nothing_outlives_a_killed_redlock_or_a_killed_guardian) {
    const std::string setup =
        std::string{family} +
        "rm -f parent stray; start_family --prefix $$ --max-ttl 1h --ttl 1h; exec 2>/dev/null\n";
    const std::string all_gone =
        "\nuntil_gone parent; until_gone child; until_gone stray; wait $!; echo $?";
    BOOST_TEST(sh(setup + "kill -KILL $!" + all_gone).output == "137\n");
    BOOST_TEST(sh(setup + "kill -KILL $(cat guardian)" + all_gone).output == "76\n");
    // With both gone, the kernel still ends the process group.
    BOOST_TEST(sh(setup +
                  "kill -STOP $! $(cat guardian); kill -KILL $! $(cat guardian) $(cat stray)" +
                  all_gone)
                   .output == "137\n");
}

BOOST_AUTO_TEST_CASE(the_command_is_stopped_when_the_nodes_are_gone_and_at_max_hold) {
    refuses("$R run --max-hold 1s lock -- sleep 600", 76, "the command was stopped");
    refuses("$R run --ttl 2s lock -- sh -c 'for node in $(echo $REDLOCK_NODES | tr , \" \"); do "
            "redis-cli -u redis://$node shutdown nosave; done; sleep 600'",
            76, "the command was stopped");
}

BOOST_AUTO_TEST_CASE(what_the_command_leaves_running_ends_before_the_release) {
    const shell_result result = sh(R"sh(
        $R run lock -- sh -c 'setsid sleep 600 & echo $! >stray; exit 5'; echo $?
        [ ! -e /proc/$(cat stray) ])sh");
    BOOST_TEST(mentions(result.output, "stopped what the command left running"));
    BOOST_TEST(result.output.ends_with("\n5\n"));
    BOOST_TEST(result.status == 0);
}

BOOST_AUTO_TEST_CASE(a_full_standard_error_does_not_delay_the_kill) {
    BOOST_TEST(sh(R"sh(
        mkfifo full; exec 5<>full; dd if=/dev/zero of=full bs=1 oflag=nonblock 2>said
        $R run lock -- sh -c 'trap "" TERM; sleep 600 & echo $! >stray' 2>full &
        until_exists stray; until_gone stray; kill -KILL $!; wait 2>said; echo gone)sh")
                   .output.ends_with("gone\n"));
}

BOOST_AUTO_TEST_CASE(a_command_that_ends_after_the_lease_while_all_else_is_frozen_did_not_succeed) {
    BOOST_TEST(sh(R"sh(
        $R run --ttl 2s lock -- sh -c 'echo $$ >parent; echo $PPID >guardian; until [ -s next ]; do sleep 0.01; done' 2>said &
        until_exists guardian; kill -STOP $! $(cat guardian)
        $R run lock -- sh -c 'echo >next' 2>waited; until_gone parent
        kill -CONT $(cat guardian); until_gone guardian; kill -CONT $!; wait $!; echo $?)sh")
                   .output == "76\n");
}

BOOST_AUTO_TEST_CASE(an_interrupt_ends_a_command_that_left_the_job_and_the_calling_script) {
    BOOST_TEST(sh(R"sh(
        echo '$R run lock -- setsid sh -c "echo >started; exec sleep 600"; echo >went-on' >calls
        { until_exists started; printf '\003'; } | SHELL=bash script -qec 'exec bash calls' /dev/null >screen
        ls went-on 2>said; $R run -n lock -- echo free)sh")
                   .output == "free\n");
}

BOOST_AUTO_TEST_CASE(signals_are_forwarded_and_an_ignored_hup_stays_ignored) {
    BOOST_TEST(sh(R"sh(
        nohup $R run lock -- sh -c 'trap "echo >usr1" USR1; trap "exit 7" TERM; echo >started
                                    kill -HUP $$; while :; do sleep 0.01; done' 2>said &
        until_exists started; kill -HUP $!; kill -USR1 $!; until_exists usr1; kill $!; wait $!; echo $?
        $R run -n lock -- echo free)sh")
                   .output == "7\nfree\n");
}

BOOST_AUTO_TEST_CASE(a_signal_reaches_the_command_once_and_not_its_children) {
    BOOST_TEST(sh(R"sh(
        cat >counts <<'END'
trap 'echo >>terms' TERM; trap 'echo >usr1' USR1
sleep 600 & echo $! >worker; echo $PPID >guardian; echo $$ >parent
until [ -s usr1 ]; do wait; done; kill $! && echo alive
END
        $R run -q lock -- sh counts & until_exists parent
        kill $! $(cat guardian parent); sleep 0.3
        tr -d '\0' </proc/$(cat guardian)/cmdline; echo
        # As by a tool that goes by the program's file.
        sh -c "kill -USR1 $(cat guardian) $!"; wait $!; wc -l <terms)sh")
                   .output == "lock-guardian\nalive\n1\n");
}

BOOST_AUTO_TEST_CASE(a_background_process_may_outlive_only_a_command_that_succeeded) {
    BOOST_TEST(sh(R"sh(
        mail() { $R run -q --keep-background lock -- sh -c "(until [ -s go ]; do sleep 0.01; done; echo >sent$1) & echo \$! >mailer$1; exit $1"; }
        mail 0; mail 1; [ -e /proc/$(cat mailer1) ] || echo gone
        $R run -n lock -- sh -c 'echo >go'; until_exists sent0; ls sent?)sh")
                   .output == "gone\nsent0\n");
}

BOOST_AUTO_TEST_CASE(the_command_reads_the_terminal_and_gets_one_interrupt_from_it) {
    const shell_result result = sh(R"sh(
        cat >asks <<'END'
trap 'echo >>interrupts' INT
read -r answer </dev/tty; echo "$answer" >answer
until [ -s done ]; do sleep 0.01; done; exit 9
END
        { echo typed; until_exists answer; printf '\003'; until_exists interrupts; sleep 0.2; echo >done; } |
            SHELL=bash script -qec 'exec $R run lock -- sh asks' /dev/null >screen
        echo $?; cat answer; wc -l <interrupts)sh");
    BOOST_TEST(result.output == "9\ntyped\n1\n");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
