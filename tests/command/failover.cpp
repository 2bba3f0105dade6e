#include "command/common.hpp"

#include "support/deployment.hpp"

#include <nlohmann/json.hpp>

namespace redlock::command {
BOOST_FIXTURE_TEST_SUITE(failover_tests, scripted_shell)

using support::deployment;

void use_every_verb(const scripted_shell& shell, deployment::kind kind, std::string_view survives) {
    const deployment all{{.kind = kind, .replicas = kind == deployment::kind::cluster ? 1U : 2U}};
    const auto sh = [&](const std::string& script) {
        return shell.sh("export REDLOCK_NODES=" + all.address() +
                        " R='redlock --prefix {p}: --max-ttl 2s --node-timeout 60s'\n" + script);
    };
    const shell_result doctor = sh("$R doctor --wait 50s");
    BOOST_TEST(doctor.status == 0);
    BOOST_TEST(mentions(doctor.output, survives));
    BOOST_TEST(mentions(doctor.output, "for 5.1 s more"));
    BOOST_TEST(
        nlohmann::json::parse(sh("$R doctor --json").output)["nodes"][0]["failover"]["master"] ==
        all.servers[0].address());

    BOOST_TEST(sh(R"sh(
        hold --task one '{a}' 2>said; $R run -n '{a}' -- echo no 2>said; echo $?
        $R status '{a}' | grep -c 'held by.*"one"'; $R list | grep -c '^"{a}"'
        $R break '{a}' | grep -c broke; wait $!; echo $?)sh")
                   .output == "75\n1\n1\n1\n76\n");
    BOOST_TEST(sh(R"sh(
        for i in 1 2 3; do $R cron '* * * * * *' job -- true 2>log$i & done
        until [ "$(cat log? | grep -c 'run by 127.0.0.1')" -ge 4 ]; do sleep 0.1; done 2>/dev/null
        kill $(jobs -p); wait
        grep -ho 'tick .*: running here' log? | sort | uniq -d; echo once)sh")
                   .output == "once\n");
}

BOOST_AUTO_TEST_CASE(every_verb_works_on_a_master_with_replicas) {
    use_every_verb(*this, deployment::kind::replicas, "any 1 of its 3 servers");
}

BOOST_AUTO_TEST_CASE(every_verb_works_on_sentinel) {
    use_every_verb(*this, deployment::kind::sentinel, "1 of its 3 Sentinels");
}

BOOST_AUTO_TEST_CASE(every_verb_works_on_a_cluster,
                     *boost::unit_test::precondition(support::has_clusters)) {
    use_every_verb(*this, deployment::kind::cluster, "2 of its 6 cluster nodes");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
