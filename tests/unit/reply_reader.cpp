#include "wire/reply_reader.hpp"

#include <boost/test/unit_test.hpp>

#include <string>

namespace redlock::wire {
BOOST_AUTO_TEST_SUITE(reply_reader_tests)

using namespace std::string_literals;

BOOST_AUTO_TEST_CASE(replies_are_the_same_when_they_come_one_byte_at_a_time) {
    reply_reader reader;
    std::vector<reply> replies;
    for (const char byte :
         "+OK\r\n$-1\r\n-ERR no\r\n*3\r\n:-7\r\n$4\r\na\r\n\0\r\n$-1\r\n*0\r\n"s) {
        reader.feed({&byte, 1});
        if (const reply* next = reader.next())
            replies.push_back(*next);
    }
    BOOST_TEST_REQUIRE(replies.size() == 5U);
    BOOST_TEST((replies[0].type == reply_type::status && replies[0].text == "OK"));
    BOOST_TEST((replies[1].type == reply_type::nil));
    BOOST_TEST((replies[2].type == reply_type::error && replies[2].text == "ERR no"));
    BOOST_TEST_REQUIRE(replies[3].elements.size() == 3U);
    BOOST_TEST(replies[3].elements[0].integer == -7);
    BOOST_TEST(replies[3].elements[1].text == "a\r\n\0"s);
    BOOST_TEST((replies[3].elements[2].type == reply_type::nil));
    BOOST_TEST((replies[4].type == reply_type::array && replies[4].elements.empty()));
}

BOOST_AUTO_TEST_CASE(what_no_request_could_cause_is_refused) {
    const std::string filler(3 * reply_reader::max_string_size, 'x');
    for (const std::string& bytes :
         {"HTTP/1.1 400\r\n"s, "*2049\r\n"s, "*1\r\n*1\r\n:1\r\n"s, ":12x\r\n"s, "$-7\r\n"s,
          "#t\r\n"s, "%1\r\n"s, "$999999999\r\n" + filler, "+" + filler}) {
        reply_reader reader;
        reader.feed(bytes);
        BOOST_CHECK_THROW(reader.next(), protocol_error);
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::wire
