#include "support/dice.hpp"
#include "support/printing.hpp"

#include <redlock/error.hpp>
#include <redlock/schedule.hpp>

#include <cctz/time_zone.h>

namespace redlock {
BOOST_AUTO_TEST_SUITE(schedule_tests)

using std::chrono::sys_seconds;

/// The next ticks after a time, all in UTC, as "MM-DD hh:mm:ss".
std::string ticks(const schedule& when, const std::string& after, int count) {
    sys_seconds time;
    BOOST_TEST_REQUIRE(cctz::parse("%Y-%m-%d %H:%M:%S", after, cctz::utc_time_zone(), &time));
    std::string all;
    while (count-- != 0)
        all += cctz::format("%m-%d %H:%M:%S", time = when.next(time), cctz::utc_time_zone()) +
               (count != 0 ? ", " : "");
    return all;
}

std::string refusal(std::string_view expression, std::string_view zone = "UTC") {
    try {
        const schedule accepted{expression, zone};
    } catch (const error& refused) {
        return refused.what();
    }
    return "accepted";
}

BOOST_AUTO_TEST_CASE(lists_ranges_steps_and_names_give_their_ticks) {
    const auto next = [](const char* expression) {
        return ticks(expression, "2027-01-01 00:00:00", 3);
    }; // A Friday.
    BOOST_TEST(next("0/10 * * * * *") == "01-01 00:00:10, 01-01 00:00:20, 01-01 00:00:30");
    BOOST_TEST(next("*/25 * * * *") == "01-01 00:25:00, 01-01 00:50:00, 01-01 01:00:00");
    BOOST_TEST(next("5,10-20/10 3 * * *") == "01-01 03:05:00, 01-01 03:10:00, 01-01 03:20:00");
    BOOST_TEST(next(" 0 0\t9  ? * Mon-FRI\r\n") ==
               "01-01 09:00:00, 01-04 09:00:00, 01-05 09:00:00");
    BOOST_TEST(next("0 0 * * sat-sunday") == "01-02 00:00:00, 01-03 00:00:00, 01-09 00:00:00");
    BOOST_TEST(next("0 0 * * 7") == next("@weekly"));
    BOOST_TEST(next("0 0 * * 7-1") == next("0 0 * * 0,1"));
    BOOST_TEST(next("0 0 31 feb-may *") == "03-31 00:00:00, 05-31 00:00:00, 03-31 00:00:00");
    BOOST_TEST(next("@Daily") == "01-02 00:00:00, 01-03 00:00:00, 01-04 00:00:00");
    BOOST_TEST(next("0 0 29 2 *") == "02-29 00:00:00, 02-29 00:00:00, 02-29 00:00:00");
}

BOOST_AUTO_TEST_CASE(spring_quartz_and_aws_expressions_mean_what_they_do_there) {
    for (const auto& [expression, expected] :
         std::initializer_list<std::pair<const char*, const char*>>{
             {"30 23 * * ? *", "01-01 23:30:00, 01-02 23:30:00"},
             {"cron(0 9 ? * 2 *)", "01-04 09:00:00, 01-11 09:00:00"},
             {"0 0 12 * * ? *", "01-01 12:00:00, 01-02 12:00:00"},
             {"0 0 12 ? * 2 *", "01-04 12:00:00, 01-11 12:00:00"},
             {"0 0 12 ? * 2", "01-05 12:00:00, 01-12 12:00:00"},
             {"0 0 0 ? * FRI-MON 2027", "01-02 00:00:00, 01-03 00:00:00"},
             {"0 0 0 ? * L *", "01-02 00:00:00, 01-09 00:00:00"},
             {"0 0 0 * * */2", "01-03 00:00:00, 01-04 00:00:00"},
             {"0 0 * * */2", "01-02 00:00:00, 01-03 00:00:00"},
             {"0 */90 0 * * *", "01-02 00:00:00, 01-03 00:00:00"},
             {"0 0 18 L * *", "01-31 18:00:00, 02-28 18:00:00"},
             {"0 0 0 L-3,2 * *", "01-02 00:00:00, 01-28 00:00:00"},
             {"0 0 0 LW * *", "01-29 00:00:00, 02-26 00:00:00"},
             {"0 0 9 1W 5,8 *", "05-03 09:00:00, 08-02 09:00:00"},
             {"0 0 9 16w * *", "01-15 09:00:00, 02-16 09:00:00"},
             {"0 0 9 ? * MON#1", "01-04 09:00:00, 02-01 09:00:00"},
             {"0 0 9 ? * 5#5", "01-29 09:00:00, 04-30 09:00:00"},
             {"0 0 9 * * THUL", "01-28 09:00:00, 02-25 09:00:00"},
             {"0 0 9 ? * 5L *", "01-28 09:00:00, 02-25 09:00:00"},
             {"CRON_TZ=Europe/Paris 0 6 * * *", "01-01 05:00:00, 01-02 05:00:00"},
             {" tz='GMT+8'  0 6 * * *", "01-01 22:00:00, 01-02 22:00:00"},
             {"TZ=UTC-3:30 0 6 * * *", "01-01 09:30:00, 01-02 09:30:00"},
             {"TZ=Etc/GMT+8 0 6 * * *", "01-01 14:00:00, 01-02 14:00:00"}}) {
        BOOST_TEST_INFO(expression);
        BOOST_TEST(ticks(expression, "2027-01-01 00:00:00", 2) == expected);
    }
}

BOOST_AUTO_TEST_CASE(a_schedule_can_run_out_of_ticks) {
    const schedule once{"0 0 0 1 1 ? 2030"};
    BOOST_TEST(once.local_text(once.next({})) == "Tue 2030-01-01 00:00:00");
    BOOST_TEST((once.next(once.next({})) == sys_seconds::max()));
    BOOST_TEST((schedule{"-"}.next({}) == sys_seconds::max()));
}

BOOST_AUTO_TEST_CASE(two_day_fields_mean_either_in_cron_and_both_in_spring) {
    BOOST_TEST(ticks("0 0 13 * fri", "2027-01-01 00:00:00", 3) ==
               "01-08 00:00:00, 01-13 00:00:00, 01-15 00:00:00");
    BOOST_TEST(ticks("0 0 0 13 * fri", "2027-01-01 00:00:00", 1) == "08-13 00:00:00");
}

// In 2027, Paris skips 02:00 to 03:00 at 01:00 UTC on 28 March, and repeats it on 31 October.
BOOST_AUTO_TEST_CASE(a_daily_time_ticks_once_when_it_is_skipped_or_repeated) {
    const schedule daily{"30 2 * * *", "Europe/Paris"};
    BOOST_TEST(ticks(daily, "2027-03-27 00:00:00", 3) ==
               "03-27 01:30:00, 03-28 01:00:00, 03-29 00:30:00");
    BOOST_TEST(ticks(daily, "2027-10-31 00:00:00", 2) == "10-31 00:30:00, 11-01 01:30:00");
    BOOST_TEST(ticks(daily, "2027-10-31 01:10:00", 1) == "11-01 01:30:00");
}

BOOST_AUTO_TEST_CASE(a_schedule_of_every_hour_follows_real_time) {
    support::dice dice{1};
    for (const char* zone : {"Europe/Paris", "America/New_York", "Australia/Lord_Howe"}) {
        const schedule local{"*/10 * * * *", zone};
        const schedule universal{"*/10 * * * *"};
        const sys_seconds start{std::chrono::sys_days{std::chrono::year{2027} / 1 / 1}};
        for (sys_seconds time = start; time < start + std::chrono::years{1};
             time += std::chrono::seconds{dice.between(1, 900)}) {
            if (local.next(time) != universal.next(time))
                BOOST_FAIL(zone << " differs after " << time.time_since_epoch().count());
        }
    }
    BOOST_TEST(ticks({"0 * * * *", "Asia/Kolkata"}, "2027-01-01 00:00:00", 1) == "01-01 00:30:00");
}

BOOST_AUTO_TEST_CASE(a_mistake_is_refused_with_its_cause) {
    for (const auto& [expression, cause] :
         std::initializer_list<std::pair<const char*, const char*>>{
             {"", "0 fields"},
             {"0 0 0 * * * 2030 1", "8 fields"},
             {"0 0 12 * * 2027", "looks like a year"},
             {"0 0 0 ? * MON#6", "the number after #"},
             {"0 0 0 32W * *", "before W, the day of month"},
             {"0 0 0 ? * 0 *", "from 1 to 7"},
             {"CRON_TZ=Europe/Paris @daily", "give one"},
             {"60 * * * *", "minute is \"60\"; it must be from 0 to 59"},
             {"*/0 * * * *", "the step of the minute"},
             {"*/90 * * * *", "from 1 to 60"},
             {"0 22-2 * * *", "runs backwards"},
             {"0 1, 2 * * *", "no space around a comma"},
             {"0 0 30 2 *", "never tick"},
             {"0 0 * * mo", "or a name"},
             {"0 0 0 * *", "day of month"},
             {"@reboot", "none of @yearly"},
             {"@daily 5", "nothing may follow"},
             {"-1 * * * *", "minute"},
             {"99999999999 * * * *", "minute"}})
        BOOST_TEST(mentions(refusal(expression), cause));
    BOOST_TEST(mentions(refusal("@daily", "Paris"), "Europe/Paris"));
    BOOST_TEST(mentions(refusal("@daily", ""), "Europe/Paris"));
    BOOST_TEST(refusal("@daily", " utc ") == "accepted");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock
