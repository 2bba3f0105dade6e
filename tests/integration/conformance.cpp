// The simulator is only as good as its fake server, so both get the same commands here.

#include "integration/common.hpp"

#include "support/dice.hpp"
#include "testing/fake_server.hpp"
#include "wire/commands.hpp"
#include "wire/probe.hpp"
#include "wire/scripts.hpp"

#include <boost/algorithm/string/split.hpp>

#include <regex>
#include <set>

namespace redlock::integration {

struct both_servers {
    /// In the form that `redis_server::command` gives.
    static std::string as_text(const wire::element& one) {
        if (one.type == wire::reply_type::nil)
            return "(nil)";
        if (one.type == wire::reply_type::integer)
            return std::to_string(one.integer);
        return (one.type == wire::reply_type::error ? "(error) " : "") + one.text;
    }

    std::array<std::string, 2> replies_to(const words& command) {
        const wire::reply faked = fake.execute(command);
        std::string text = faked.type == wire::reply_type::array ? "" : as_text(faked);
        for (const wire::element& each : faked.elements)
            text += as_text(each) + '\n';
        return {text, real.command(command)};
    }

    /// Errors are compared by their first word. The fake's clock stands still, so lifetimes, which
    /// have eight digits here, are compared by their first.
    void compare(const words& command) {
        static const std::regex error_text{R"((\(error\) \w+)[\s\S]*)"};
        static const std::regex lifetime{R"(\b(\d)\d{7}\n)"};
        auto replies = replies_to(command);
        for (std::string& each : replies)
            each = std::regex_replace(std::regex_replace(each, error_text, "$1"), lifetime, "$1\n");
        BOOST_TEST_INFO(command.at(0) << ' ' << command.back());
        BOOST_TEST_REQUIRE(replies[0] == replies[1]);
    }

    /// Compares all but the run_id, the times and the texts of errors.
    void compare_probe(std::optional<wire::announcement> terms = {}) {
        static const std::regex marker{
            R"(^.*\n(.*\n)\d+\n(.*\n.*\n)\d+\n(.*\n.*\n)\d+\n.*?(OOM)?(?: .*)?\n(\d\n)\d+\n)"};
        static const std::regex entry_times{R"(((?:client|server) .*\n)-?\d+\n\d+\n)"};
        static const std::regex wrapped_error{R"(@user_script: \d+: -(.*)\r\n)"}; // On Redis 6.
        std::string bytes;
        wire::write_probe(bytes, wire::own_keys{""},
                          {.epoch = "epoch" + std::to_string(++probes),
                           .lifetime = 24h,
                           .announcement = std::move(terms)});
        words command = testing::resp::decode_commands(bytes).at(0);
        command[0] = "EVAL";
        command[1] = wire::scripts::probe.text;
        const auto replies = replies_to(command);
        const auto lines_of = [&](std::string reply) {
            reply = std::regex_replace(reply, wrapped_error, "$1");
            words lines;
            boost::split(lines,
                         std::regex_replace(std::regex_replace(reply, marker, "$1$2$3$4\n$5"),
                                            entry_times, "$1"),
                         [](char each) { return each == '\n'; });
            std::ranges::sort(lines); // Entries are in the order of their times.
            return lines;
        };
        BOOST_TEST(lines_of(replies[0]) == lines_of(replies[1]), boost::test_tools::per_element());
    }

    support::redis_server real;
    testing::fake_server fake{"fake", 1'900'000'000s};
    int probes = 0;
};

BOOST_FIXTURE_TEST_SUITE(conformance_tests, both_servers)

/// The fake's clock stands still. So a later turn has a longer ttl, or holders would tie only
/// there.
wire::request random_request(support::dice& dice, std::size_t kind, int turn) {
    namespace ask = wire::ask;
    const auto ttl = dice.one_of({15'000'000ms, 25'000'000ms}) + (turn * 1ms);
    const std::uint64_t fence = wire::fence_limit - 2 - dice.below(1000);
    const ask::wait waiter{
        ttl,
        {1'900'000'000'000'000 + dice.between(0, 3), dice.one_in(2)},
        dice.one_of({"15000000 request ", "15000000 request nobody", "15000000 request@ nobody",
                     "15000000 request:7=1900000000000001@ "})};
    const std::array<wire::request, 14> all{
        ask::acquire{ttl},
        ask::revoke{dice.one_in(2), dice.one_of({0ms, 15'000'000ms})},
        waiter,
        waiter,
        ask::release{},
        ask::release{},
        ask::renew{ttl},
        ask::take{ttl, fence},
        ask::confirm{ttl, fence},
        ask::inspect{},
        ask::recall{},
        ask::record{ttl},
        ask::append{ttl,
                    {dice.one_of({"0 void 0 - 0 x", "7 claimed 1 a 0 y", "9 failed 1 a 0 y"})}},
        ask::swap{ttl, dice.one_of({"x", "y", ""})}};
    return all.at(kind);
}

BOOST_AUTO_TEST_CASE(random_lock_commands_get_the_same_replies) {
    support::dice dice{1};
    const wire::own_keys keys{""};
    wire::script_set cached;
    const auto random_lock = [&](const wire::request& what) {
        return wire::lock_request{dice.one_of({"a"sv, "b"sv, "c"sv}),
                                  dice.one_of({"x"sv, "y"sv, "redlock/1:shared r"sv}), &what};
    };
    for (int turn = 0; turn != 2500; ++turn) {
        const std::size_t kind = dice.below(14);
        const std::array requests{random_request(dice, kind, turn),
                                  random_request(dice, kind, turn)};
        std::vector<wire::lock_request> locks{random_lock(requests[0])};
        // A batch has each value of a key at most once.
        if (const auto second = random_lock(requests[1]);
            second.key != locks[0].key && wire::locks_per_command(requests[0]) > 1)
            locks.push_back(second);
        std::string bytes;
        wire::lock_writer write{bytes, keys, {cached, dice.one_in(2)}};
        if (dice.one_in(12)) {
            compare(dice.one_of<words>({{"HSET", "a", "epoch", "1"},
                                        {"SET", "b", "x"},
                                        {"ZADD", "c", "1", "x"},
                                        {"DEL", "a", "b"},
                                        {"FLUSHALL"},
                                        {"SCRIPT", "FLUSH"}}));
            cached.reset();
        } else if (dice.one_in(12)) {
            write.occupy(locks[0].key, 1 + dice.below(2), locks);
        } else {
            write.write(locks);
        }
        cached |= write.used();
        for (words& command : testing::resp::decode_commands(bytes)) {
            // The fake's clock stands still, so nothing may expire on the real server.
            std::ranges::replace(command, std::to_string(wire::queue_patience.count()),
                                 "15000000"s);
            compare(command);
        }
    }
}

BOOST_AUTO_TEST_CASE(the_probe_sees_the_same_after_each_way_of_forgetting) {
    compare_probe();
    compare_probe();

    real.command({"SAVE"});
    real.restart();
    fake.restart(fake.keys());
    compare_probe();

    real.command({"CONFIG", "SET", "maxmemory", "1gb"},
                 {{"CONFIG", "SET", "maxmemory-policy", "volatile-ttl"}});
    fake.config.evicting = true;
    compare({"SET", "lock", "x", "NX", "PX", "60000"});
    compare_probe();
    real.command({"CONFIG", "SET", "maxmemory", "1"});
    fake.evict("lock");
    fake.evict("__redlock__:marker");
    fake.config.full = true;
    compare({"SET", "lock", "x", "NX", "PX", "60000"});
    compare_probe();

    real.command({"CONFIG", "SET", "maxmemory", "1gb"});
    fake.config.full = false;
    compare({"FLUSHALL"});
    compare_probe();

    const support::loopback_socket nobody;
    real.command({"REPLICAOF", "127.0.0.1", std::to_string(nobody.reserve_port())});
    fake.config.replica = true;
    compare_probe();
    real.command({"REPLICAOF", "NO", "ONE"});
    fake.fail_back(fake.keys());
    compare_probe();

    real.command({"ACL", "SETUSER", "default", "-info"});
    fake.config.info_denied = true;
    compare_probe();
}

BOOST_AUTO_TEST_CASE(a_search_finds_the_same_keys_in_its_own_steps) {
    for (int key = 0; key != 1200; ++key)
        compare({"SET", "key:" + std::to_string(key), "x"});
    std::array<std::set<std::string>, 2> found;
    for (std::size_t side = 0; side != found.size(); ++side) {
        for (words step{"0"}; found.at(side).empty() || step[0] != "0";) {
            const std::string reply = replies_to({"EVAL", std::string{wire::scripts::scan.text},
                                                  "0", step[0], "k?y:*[17]"})
                                          .at(side);
            boost::split(step, reply, [](char each) { return each == '\n'; });
            found.at(side).insert(step.begin() + 1, step.end());
        }
    }
    BOOST_TEST(found[0].size() > 200U);
    BOOST_TEST(found[0] == found[1]);
}

BOOST_AUTO_TEST_CASE(random_announcements_get_the_same_terms_back) {
    using enum wire::announcement::mode;
    support::dice dice{1};
    for (int turn = 0; turn != 300; ++turn) {
        compare_probe(
            wire::announcement{.how = dice.one_of({read, withdraw, withdraw, offer, offer, insist}),
                               .terms = {1 + dice.below(3), 1h, 2h, std::to_string(dice.below(6))},
                               .good_for = 1h,
                               .known = {{1, "a"}, {2, "a"}, {3, "a"}},
                               .offered = {dice.one_of({"a", "a", "a", "b"})}});
        if (dice.one_in(20))
            compare({"DEL", "__redlock__:group:"});
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::integration
