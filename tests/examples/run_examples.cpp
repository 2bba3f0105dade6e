// Runs the programs that the documents list, with default options, as a reader would.

#include "support/process.hpp"
#include "support/redis_server.hpp"

#include <boost/test/unit_test.hpp>

namespace redlock::support {

BOOST_AUTO_TEST_CASE(the_examples_lock_say_so_and_leave_no_lock_behind) {
    const auto& arguments = boost::unit_test::framework::master_test_suite();
    BOOST_TEST_REQUIRE(arguments.argc == 2);
    const redis_servers nodes{3};
    for (const auto& [program, last_words] : {std::pair{"first_lock", "locked lock:report"},
                                              {"guarded_work", "shipped 3 parcels"},
                                              {"account_mutex", "settled"},
                                              {"leader", "the leader is at 10.0.0.7:8080"}}) {
        words command = nodes.addresses();
        command.insert(command.begin(), std::filesystem::path{arguments.argv[1]} / program);
        process example{command, process::output::captured};
        std::string last_line;
        while (const auto line = example.read_line())
            last_line = *line;
        BOOST_TEST(example.wait() == 0);
        BOOST_TEST(last_line == last_words);
        for (const redis_server& node : nodes)
            BOOST_TEST(node.command({"KEYS", "lock:*"}).empty());
    }
}

} // namespace redlock::support
