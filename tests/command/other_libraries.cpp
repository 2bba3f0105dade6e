#include "command/common.hpp"

namespace redlock::command {

/// After a script that defines `peer`, which tries the lock and holds it until its input ends.
constexpr std::string_view both_ways = R"sh(
for shape in "" --shared; do
    hold $shape lock; peer; kill $!; wait
    rm -f got enough waiting; until_exists enough | peer >got & until_exists got; cat got
    $R run -n $shape lock -- echo no 2>said; echo $?; grep -c 'held by another library' said
    $R run $shape lock -- echo after 2>waiting & until_exists waiting; echo >enough; wait
done)sh";

constexpr std::string_view each_way = "refused\nlocked\n75\n1\nafter\n";

bool has_redsync(boost::unit_test::test_unit_id /*test*/) {
    return std::filesystem::exists(REDLOCK_BIN "/redsync-driver");
}

BOOST_FIXTURE_TEST_SUITE(other_libraries_tests, scripted_shell)

BOOST_AUTO_TEST_CASE(redsync_and_redlock_exclude_each_other,
                     *boost::unit_test::precondition(has_redsync)) {
    const std::string peer = "peer() { redsync-driver -try lock ${REDLOCK_NODES//,/ }; }";
    BOOST_TEST(sh(peer + std::string{both_ways}).output == std::string{each_way}.append(each_way));
}

BOOST_AUTO_TEST_CASE(redis_py_and_redlock_exclude_each_other_on_one_node) {
    const std::string peer = "REDLOCK_NODES=${REDLOCK_NODES%%,*}\n"
                             "peer() { /usr/bin/python3 '" REDLOCK_ROOT
                             "/tests/command/redis_py_lock.py' lock $REDLOCK_NODES; }";
    BOOST_TEST(sh(peer + std::string{both_ways}).output == std::string{each_way}.append(each_way));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
