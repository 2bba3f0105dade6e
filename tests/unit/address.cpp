#include "client/address.hpp"

#include "support/printing.hpp"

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

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::detail
