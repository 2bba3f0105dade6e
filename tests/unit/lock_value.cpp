#include "wire/lock_value.hpp"

#include "support/printing.hpp"
#include "wire/commands.hpp"

#include <limits>

namespace redlock::wire {
BOOST_AUTO_TEST_SUITE(lock_value_tests)

using namespace std::literals;

constexpr std::chrono::system_clock::time_point some_time{1'900'000'000s + 7ms};

BOOST_AUTO_TEST_CASE(the_stored_formats_are_the_documented_ones) {
    value_writer writer{"web 1", 42};
    writer.set_ip("10.0.0.7");
    BOOST_TEST(writer.write(some_time, {35, std::numeric_limits<std::uint64_t>::max()}, "report") ==
               "redlock/1 web_1 10.0.0.7 42 2030-03-17T17:46:40.007Z z-3w5e11264sgsf report");
    BOOST_TEST(own_keys{"app:"}.marker == "app:__redlock__:marker");
    BOOST_TEST(own_keys{"app:"}.fences == "app:__redlock__:fences");
    BOOST_TEST(fence_counter("123456789") == 0xCBF43926U % 1024); // CRC-32's check value.
}

BOOST_AUTO_TEST_CASE(any_task_is_read_back_whole) {
    value_writer writer{"web-1", 42};
    writer.set_ip("::1");
    const auto longest = std::numeric_limits<std::uint64_t>::max();
    for (const std::string& task : {""s, " a b\r\n\0{}%s 报表"s}) {
        const holder read = read_value(writer.write(some_time + 1500ms, {longest, longest}, task));
        BOOST_TEST(read.task == task);
        BOOST_TEST(read.host == "web-1");
        BOOST_TEST(read.ip == "::1");
        BOOST_TEST(read.process_id == 42);
        BOOST_TEST((read.acquired_at == some_time + 1500ms));
    }
}

BOOST_AUTO_TEST_CASE(a_time_that_the_clock_cannot_hold_is_left_out) {
    for (const char* time : {"9999-01-01T00:00:00.000Z", "0001-01-01T00:00:00.000Z", "soon"}) {
        const holder read = read_value(fmt::format("redlock/1 host ip 1 {} id task", time));
        BOOST_TEST((read.task == "task" && read.acquired_at.time_since_epoch() == 0s));
    }
}

BOOST_AUTO_TEST_CASE(other_values_are_kept_but_not_interpreted) {
    for (const std::string& value :
         {"Zm9vYmFy"s, ""s, "redlock/1 cut short"s, "redlock/2 a b c d e f"s}) {
        BOOST_TEST(read_value(value).value == value);
        BOOST_TEST(read_value(value).host.empty());
    }
}

BOOST_AUTO_TEST_CASE(a_report_is_one_line_whatever_users_and_nodes_wrote) {
    const report hostile{.code = errc::busy,
                         .name = "a\r\n{}%s\0锁"s,
                         .holder = read_value("redlock/1 h\nx 1\n2 3 never id \"t\"\n")};
    BOOST_TEST(hostile.message() == R"("a\r\n{}%s\x00锁": the lock is busy; held by 1\n2 )"
                                    R"((host h\nx, pid 3, task "\"t\"\n", 0.0 s left))");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::wire
