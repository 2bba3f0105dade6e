#include "command/common.hpp"

#include <nlohmann/json.hpp>

namespace redlock::command {
BOOST_FIXTURE_TEST_SUITE(operating_tests, scripted_shell)

using nlohmann::json;

BOOST_AUTO_TEST_CASE(status_and_list_show_the_holder_and_every_node_with_any_text_intact) {
    const std::string held = R"sh($R run --task $'"\e[2J\n' $'%s 锁\r\n' -- $R )sh";
    const json seen = json::parse(sh(held + R"sh(status --json $'%s 锁\r\n')sh").output);
    BOOST_TEST(seen["name"] == "%s 锁\r\n");
    BOOST_TEST(seen["state"] == "held");
    BOOST_TEST(seen["holder"]["task"] == "\"\033[2J\n");
    BOOST_TEST(seen["holder"]["ip"] == "127.0.0.1");
    BOOST_TEST(seen["holder"]["expires_in_ms"] > 0);
    BOOST_TEST(seen["holder"]["age_ms"] < 60'000);
    BOOST_TEST(seen["nodes"].size() == 3U);

    const json listed =
        json::parse(sh("$R run --at-least 1m other -- " + held + "list --json").output);
    BOOST_TEST(listed.size() == 2U);
    BOOST_TEST(listed[1]["name"] == "other");
    const std::string text = sh(held + "list").output;
    BOOST_TEST(mentions(text, R"("%s 锁\r\n": held by 127.0.0.1)"));
    BOOST_TEST(mentions(text, nodes[2].address()));
    BOOST_TEST(!mentions(text, "\033"));
    BOOST_TEST(mentions(sh("$R run my:__ran__away -- $R list").output, "my:__ran__away"));
    BOOST_TEST(sh("$R list --json").output == "[]\n");
    BOOST_TEST(nodes[0].info("cmdstat_keys") == "");
}

BOOST_AUTO_TEST_CASE(status_lists_the_waiters_and_watch_follows_the_holders) {
    BOOST_TEST(sh(R"sh(
        $R watch 'lo*' >changes & watcher=$!
        await() { until $1 | grep -q "$2"; do sleep 0.01; done; }
        hold --task first lock; holder=$!; await 'cat changes' '"lock": held by.*"first"'
        for task in second third; do
            $R run -q --task $task lock -- sh -c "until grep -q $task changes; do sleep 0.01; done" &
            await "$R status lock" "waiter.*$task"
        done
        $R status lock | sed -n 's/^  \(waiter .\):.*task \("[a-z]*"\)), for [0-9.]* s$/\1 \2/p'
        kill $holder; wait $!; await 'tail -n 1 changes' '"lock": free'; kill $watcher; wait)sh")
                   .output == "waiter 1 \"second\"\nwaiter 2 \"third\"\n");
}

BOOST_AUTO_TEST_CASE(status_succeeds_only_if_it_could_tell) {
    nodes[0].kill();
    const shell_result known = sh("$R status lock");
    BOOST_TEST(known.status == 0);
    BOOST_TEST(mentions(known.output, "\"lock\": free"));
    BOOST_TEST(mentions(known.output, "unreachable"));
    BOOST_TEST(sh("$R doctor").status == 1);
    nodes[1].kill();
    BOOST_TEST(sh("$R doctor").status == 69);
    BOOST_TEST(sh("$R status lock").status == 69);
    refuses("$R list", 69, "too few nodes");
    refuses("$R run -n lock -- true", 69, "too few nodes");
}

BOOST_AUTO_TEST_CASE(break_needs_force_for_another_librarys_lock) {
    for (const support::redis_server& node : nodes)
        node.command({"SET", "lock", "theirs", "PX", "60000"});
    refuses("$R break lock", 75, "--force");
    refuses("$R break --force --free-within 1s lock", 64, "--free-within is 1 s");
    BOOST_TEST(mentions(sh("$R break --force lock").output, "broke the lock of another library"));
    BOOST_TEST(mentions(sh("$R break --free-within 30s lock").output, "it is free in 30.0 s"));
    BOOST_TEST(std::stoi(nodes[0].command({"PTTL", "lock"})) <= 30'000);
    BOOST_TEST(mentions(sh("$R status lock").output, "broken by 127.0.0.1"));
    BOOST_TEST(sh("$R break other").output == "\"other\" is not held\n");
}

BOOST_AUTO_TEST_CASE(doctor_says_why_a_node_does_not_vote_and_can_wait_until_it_does) {
    refuses("redlock run -n --max-ttl 1h lock -- true", 69, "--no-restart-guard");
    BOOST_TEST(sh("redlock run -n --max-ttl 1h lock -- true").output.size() < 160U);
    const shell_result young = sh("redlock doctor --max-ttl 1h --json 2>said");
    BOOST_TEST(young.status == 69);
    const json first = json::parse(young.output)["nodes"][0];
    BOOST_TEST(first["state"] == "recovering");
    BOOST_TEST(first["recovery_left_ms"] > 3'000'000);
    BOOST_TEST(first["round_trip_us"] > 0);
    BOOST_TEST(first["role"] == "master");
    BOOST_TEST(first["version"] != "");
    BOOST_TEST(sh("redlock doctor --max-ttl 1s --wait 50s").status == 0);

    nodes[2].command({"REPLICAOF", "127.0.0.1", std::to_string(nodes[0].port())});
    const shell_result replica = sh("$R doctor");
    BOOST_TEST(replica.status == 78);
    BOOST_TEST(mentions(replica.output, "replica  no, misconfigured: it is a replica"));
}

BOOST_AUTO_TEST_CASE(doctor_says_why_a_node_refuses_writes) {
    const std::string missing = folder / "missing";
    std::filesystem::create_directory(missing);
    const support::redis_server unsaved{{"--dir", missing}};
    std::filesystem::remove(missing);
    unsaved.command({"BGSAVE"}, {{"CONFIG", "SET", "save", "3600 1"}});
    BOOST_TEST_REQUIRE(wait_until([&] { return unsaved.info("rdb_last_bgsave_status") == "err"; }));
    nodes[0].command({"CONFIG", "SET", "min-replicas-to-write", "1"});
    nodes[1].command({"CONFIG", "SET", "maxmemory", "1"});

    const shell_result result = sh("$R doctor --nodes $REDLOCK_NODES," + unsaved.address());
    BOOST_TEST(result.status == 69);
    for (const char* cause :
         {"NOREPLICAS", "OOM", "MISCONF", "1 of 4 nodes vote", "no, unwritable"})
        BOOST_TEST(mentions(result.output, cause));
}

BOOST_AUTO_TEST_CASE(a_list_that_differs_from_a_running_clients_is_refused_and_doctor_says_whose) {
    const std::string beside = "$R run --task billing --max-ttl 1m lock -- $R ";
    const std::string one_node = " --nodes " + nodes[0].address();
    refuses(beside + "run -n" + one_node + " other -- true", 78, "task \"billing\") uses");
    BOOST_TEST(sh(beside + "run --group other" + one_node + " other -- true").status == 0);
    const shell_result wrong = sh(beside + "doctor" + one_node);
    BOOST_TEST(wrong.status == 78);
    BOOST_TEST(mentions(wrong.output, "In use: a list of 3, and max_ttl 60 s"));

    const json seen = json::parse(sh(beside + "doctor --json").output);
    BOOST_TEST(seen["terms"].back()["max_ttl_ms"] == 60'000);
    BOOST_TEST(seen["terms"].back()["client"]["task"] == "billing");
    BOOST_TEST(std::abs(seen["nodes"][0]["clock_offset_us"].get<std::int64_t>()) < 10'000'000);
}

BOOST_AUTO_TEST_CASE(status_shows_the_slots_and_other_uses_of_their_name_are_refused) {
    const std::string in_a_slot = "$R run --slots 2 --task encode pool -- $R ";
    const std::string text = sh(in_a_slot + "status pool").output;
    BOOST_TEST(text.starts_with("\"pool\": 1 of 2 slots held\n  slot 0: "));
    BOOST_TEST(mentions(text, "task \"encode\""));
    BOOST_TEST(json::parse(sh(in_a_slot + "status --json pool").output)["slots"].size() == 2U);
    refuses(in_a_slot + "run pool -- true", 64, "used as a semaphore");
    refuses("$R run --slots 2 pool -- env -u REDLOCK_HELD $R run --slots 3 pool -- true", 64,
            "it has 2 slots there, not 3");
    refuses("$R run pool -- $R run --slots 2 pool -- true", 64, "a lock without slots");
}

BOOST_AUTO_TEST_CASE(a_password_comes_from_a_file_as_people_save_it_and_is_never_shown) {
    for (const support::redis_server& node : nodes)
        node.command({"CONFIG", "SET", "requirepass", "hunter2 x"});
    BOOST_TEST(
        sh(R"sh($R run --password-file <(printf '\xef\xbb\xbfhunter2 x \r\n\n') lock -- echo in)sh")
            .output == "in\n");
    refuses("$R run lock -- true", 78, "needs a password");
    refuses("echo hunter2 >wrong; $R cron --password-file wrong @daily lock -- true", 78,
            "refused the credentials");
    refuses("$R status --password-file hunter2 lock", 64, "No such file");
    refuses("echo >none; $R status --password-file none lock", 64, "is empty");
    refuses("printf 'a\\nb' >two; $R status --password-file two lock", 64, "one line");
    refuses("$R status --nodes redis://:hunter2@127.0.0.1:1 redis://:hunter2@127.0.0.1:2", 64,
            "commas");
    refuses("$R status lock redis://:hunter2@127.0.0.1:1", 64, "too many");
    refuses("$R status --password=hunter2 lock", 64, "\"--password\" is not an option");
}

BOOST_AUTO_TEST_CASE(tls_and_unix_nodes_mix_and_an_untrusted_one_is_a_misconfiguration) {
    const support::certificates files;
    const support::secured_server first{files};
    first.server().command({"CONFIG", "SET", "tls-auth-clients", "yes"});
    const support::secured_server second{files};
    BOOST_TEST(sh("REDLOCK_NODES='" + first.tls_address() + "\n" + second.unix_address() +
                  "' $R run --tls-ca " + files.authority + " --tls-cert " + files.certificate +
                  " --tls-key " + files.key + " lock -- echo in")
                   .output == "in\n");
    refuses("$R run --nodes " + second.tls_address() + " lock -- true", 78, "not trusted");
    refuses("$R status --tls-ca " + files.authority + " lock", 64, "rediss://");
    refuses("$R status --nodes 'localhost:1,password=hunter2,ssl=True' lock", 64, "rediss://");
}

BOOST_AUTO_TEST_CASE(a_mistake_gets_one_line_with_its_cause) {
    for (const auto& [words, cause] : std::initializer_list<std::pair<std::string, const char*>>{
             {"", "no subcommand"},
             {"lock", "not a subcommand"},
             {"run", "NAME is required"},
             {"run lock", "-- COMMAND"},
             {"run lock echo hi", "put -- before"},
             {"run '' -- true", "name has 0 bytes"},
             {"run --ttl 5 lock -- true", "--ttl is \"5\"; write a number and a unit"},
             {"run --wait 1,5s lock -- true", "such as 500ms"},
             {"run --wait=-1s lock -- true", "such as 500ms"},
             {"run --ttl 1m lock -- true", "raise --max-ttl"},
             {"run --at-least 0s lock -- true", "from 1 ms"},
             {"run -n --wait 1s lock -- true", "excludes"},
             {"run -E 256 lock -- true", "256 not in range"},
             {"run --slots $'\\e[2J\\n' lock -- true", "\\x1b[2J"},
             {"cron '* * *' lock -- true", "3 fields"},
             {"cron 0 3 1 1 1 lock -- true", "quote what has spaces"},
             {"cron --time-zone Mars @daily lock -- true", "Europe/Paris"},
             {"cron @daily '' -- true", "name has 0 bytes"},
             {"list --nodes 127.0.0.1:1, 127.0.0.1:2", "space after a comma"},
             {"status --nodes host:99999 lock", "port"}})
        refuses("$R " + words, 64, cause);
    refuses("REDLOCK_NODES= redlock status lock", 64, "set REDLOCK_NODES");
    BOOST_TEST(
        sh("$R run --wait ' 1.5 S' --nodes \" ${REDLOCK_NODES//,/ , },\" lock -- true").status ==
        0);
    for (const std::string verb :
         {"", "run", "cron", "status", "list", "watch", "history", "break", "doctor"}) {
        const std::string help = sh("redlock " + verb + " --help").output;
        BOOST_TEST(mentions(help, "Examples:\n  "));
        BOOST_TEST(sh("redlock help " + verb).output == help);
    }
    BOOST_TEST(sh(R"sh(source <(redlock --bash-completion)
        COMP_WORDS=(redlock cron --max-d); COMP_CWORD=2; _redlock redlock --max-d cron; echo $COMPREPLY)sh")
                   .output == "--max-delay\n");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
