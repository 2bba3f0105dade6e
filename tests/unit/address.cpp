#include "client/address.hpp"

#include "support/printing.hpp"

#include <spdlog/fmt/ranges.h>

namespace redlock::detail {
BOOST_AUTO_TEST_SUITE(address_tests)

std::string spelled_out(const std::string& written) {
    const core::node_address parsed = parse_addresses({written}).at(0);
    return (parsed.tls ? "tls " : "") + parsed.label() + " " + parsed.user + " " +
           parsed.password.value_or("(none)");
}

BOOST_AUTO_TEST_CASE(addresses_are_read_as_people_write_them) {
    for (const auto& [written, meaning] :
         std::initializer_list<std::pair<const char*, const char*>>{
             {"cache", "cache:6379  (none)"},
             {" Cache_1.example:7000\r", "cache_1.example:7000  (none)"},
             {"[::1]:7000", "[::1]:7000  (none)"},
             {"REDIS://cache/", "cache:6379  (none)"},
             {"valkey://cache/2", "cache:6379/2  (none)"},
             {"Rediss://:pw@cache:6380/2", "tls cache:6380/2  pw"},
             {"VALKEYS://[::1]", "tls [::1]:6379  (none)"},
             {"UNIX:///run/Redis.sock", "unix:///run/Redis.sock  (none)"},
             {"/run/redis.sock", "unix:///run/redis.sock  (none)"},
             {"unix://ann:p@w@/run/a%20b.sock?db=3", "unix:///run/a b.sock?db=3 ann p@w"},
             {"tcp://ann:pw@cache", "cache:6379 ann pw"},
             {"redis://:pw@cache", "cache:6379  pw"},
             {"redis://pw@cache", "cache:6379  pw"},
             {"redis://:a@b+c=:d@cache", "cache:6379  a@b+c=:d"},
             {"redis://:^{|\"<\\`[é]@cache", "cache:6379  ^{|\"<\\`[é]"},
             {"redis://:a%2Fb%20c@cache", "cache:6379  a/b c"}})
        BOOST_TEST(spelled_out(written) == meaning);
}

BOOST_AUTO_TEST_CASE(other_addresses_are_refused_without_being_shown) {
    for (const char* written :
         {"", "::1", "cache:0", "cache:65536", "cache:76379", "cache:port", "a,b", "a b",
          "redis://:secret@", "http://:secret@cache", "unix://run/secret.sock",
          "unix://:/secret@/run/redis.sock", "unix:///run/redis.sock?password=secret",
          "redis://cache/secret", "redis://cache?password=secret",
          "cache:6380,password=secret,ssl=True", "redis://:secret/x@cache",
          "redis://user:1#secret@cache", "redis://secret/2@cache"}) {
        BOOST_TEST_INFO_SCOPE(written);
        BOOST_CHECK_EXCEPTION(parse_addresses({"good", written}), error, [](const error& refusal) {
            return mentions(refusal.what(), "address 2") && !mentions(refusal.what(), "secret");
        });
    }
}

BOOST_AUTO_TEST_CASE(an_address_can_declare_its_replicas) {
    BOOST_TEST(!parse_addresses({"cache"})[0].replicas.has_value());
    BOOST_TEST(parse_addresses({"cache:7000?replicas=0"})[0].replicas.value() == 0U);
    BOOST_TEST(parse_addresses({"rediss://:pw@cache/1?Replicas=2"})[0].replicas.value() == 2U);
    BOOST_TEST(spelled_out("/run/r.sock?replicas=1&db=2") == "unix:///run/r.sock?db=2  (none)");
    for (const char* written :
         {"a?replicas", "a?replicas=-1", "a?replicas=65", "a?replicas=1&replicas=2"})
        BOOST_CHECK_THROW(parse_addresses({written}), error);
}

BOOST_AUTO_TEST_CASE(a_sentinel_address_keeps_its_hosts_together_in_a_list) {
    const auto all =
        parse_addresses(parse_nodes("redis://first, REDISS+SENTINEL://ann:p@w@A, b:5000 "
                                    "[::1]/My.Master/2?sentinel_username=bob&"
                                    "sentinel_password=s@c+r%2Ct redis-sentinel://a/other/"));
    BOOST_TEST_REQUIRE(all.size() == 3U);
    BOOST_TEST(all[1].label() == "a:26379,b:5000,[::1]:26379/My.Master/2");
    BOOST_TEST(all[1].tls);
    BOOST_TEST(all[1].user + ' ' + all[1].password.value() == "ann p@w");
    BOOST_TEST(all[1].group.value().user + ' ' + all[1].group.value().password.value() ==
               "bob s@c+r,t");
    BOOST_TEST(all[2].label() == "a:26379/other");
    BOOST_CHECK_NO_THROW(core::settings({}, all));
}

BOOST_AUTO_TEST_CASE(a_bare_port_is_never_taken_for_a_host) {
    BOOST_TEST(node_label("redis+sentinel://a:7014,7015,b 7016/m") ==
               node_label("redis+sentinel://a:7014,a:7015,b:7016/m"));
    for (const char* address : {"7001", "redis://7001", "7001:6379", "redis+sentinel://7014,a/m"})
        BOOST_CHECK_THROW(static_cast<void>(node_label(address)), error);
}

BOOST_AUTO_TEST_CASE(a_bad_sentinel_address_is_refused_without_being_shown) {
    for (const char* list :
         {"redis+sentinel://:secret@a,b", "a:secret@b?redis+sentinel://c",
          "redis+sentinel://:secret@/m", "redis+sentinel://a,a/m", "redis+sentinel://a/m/secret",
          "redis+sentinel://a/m?password=secret", "redis+sentinel://a/m?replicas=1",
          "redis+sentinel://secret:1/secret@a/m", "redis+sentinel://secret,secret@a/m",
          "redis+sentinel://a/m?sentinel_password=x,secret",
          "redis+sentinel://a/m?sentinel_password=x&secret", "unix+sentinel://a/m"}) {
        BOOST_TEST_INFO_SCOPE(list);
        BOOST_CHECK_EXCEPTION(parse_addresses(parse_nodes(list)), error, [](const error& refusal) {
            return !mentions(refusal.what(), "secret");
        });
    }
}

BOOST_AUTO_TEST_CASE(beside_a_tls_node_plain_text_must_be_asked_for) {
    BOOST_CHECK_THROW(parse_addresses({"rediss://a", "b"}), error);
    BOOST_TEST(parse_addresses({"rediss://a", "redis://b", "/run/c"}).size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_server_cannot_be_listed_twice) {
    BOOST_CHECK_THROW(core::settings({}, parse_addresses({"cache", "redis://CACHE:6379/1"})),
                      error);
}

BOOST_AUTO_TEST_CASE(lists_split_at_commas_and_white_space) {
    BOOST_TEST(parse_nodes(" a, b:1\tc\r\n\r\nd,") ==
               (std::vector<std::string>{"a", "b:1", "c", "d"}));
    BOOST_TEST(parse_nodes(" ,").empty());
}

BOOST_AUTO_TEST_CASE(no_piece_of_a_password_becomes_a_host) {
    for (const char* list :
         {"cache:6380,password=p@secret", "cache:6380, SSL=True, Password=secret",
          "redis://secret,more@cache", "redis://a@secret b@cache"})
        BOOST_CHECK_EXCEPTION(parse_nodes(list), error, [](const error& refusal) {
            return !mentions(refusal.what(), "secret");
        });
    BOOST_TEST(parse_nodes("pw@a,redis://pw@b").size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_list_as_people_write_it_works_like_the_clean_form) {
    for (const auto& [typed, clean] : std::initializer_list<std::pair<const char*, const char*>>{
             {"127.0.0.1:7001,7002,7003", "127.0.0.1:7001 127.0.0.1:7002 127.0.0.1:7003"},
             {"127.0.0.1 7001", "127.0.0.1:7001"},
             {"[::1] 7001 7002", "[::1]:7001 [::1]:7002"},
             {"[::1],[::2]", "[::1] [::2]"},
             {"redis-cli -u redis://:a;b@cache", "redis://:a;b@cache"},
             {"\"a:1, b:2\"", "a:1 b:2"},
             {"[ 'a:1', \"[::1]\" ]", "a:1 [::1]"},
             {"[a, b]", "a b"},
             {"a:1;b:2;", "a:1 b:2"},
             {"redis://:p;q@a; redis://:p@b", "redis://:p;q@a redis://:p@b"}})
        BOOST_TEST(fmt::to_string(fmt::join(parse_nodes(typed), " ")) == clean);
    BOOST_TEST(parse_addresses({"redis://cache:6379?family=0"})[0].host == "cache");

    for (const auto& [typed, cause] : std::initializer_list<std::pair<const char*, const char*>>{
             {"7001,7002", "only a port"},
             {"-h cache -a secret", "a command line"},
             {"cache:6379;password=my@secret", "connection string"},
             {"redis-cli -h cache -a secret", "a command line"},
             {"redis://cache?db=2", "parameter \"db\""},
             {"redis://cache?family=6", "family"},
             {"redis://:my/secret@cache", "%2F"},
             {"redis://:a@b?sentinel_secret=c@cache", "%3F"},
             {"redis://:my?secret@cache", "%3F"}}) {
        BOOST_CHECK_EXCEPTION(
            parse_addresses(parse_nodes(typed)), error, [wanted = cause](const error& refusal) {
                return mentions(refusal.what(), wanted) && !mentions(refusal.what(), "secret");
            });
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::detail
