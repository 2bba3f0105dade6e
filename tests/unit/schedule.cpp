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
             {"0 0 0 * * * 2030", "7 fields"},
             {"60 * * * *", "minute is \"60\"; it must be from 0 to 59"},
             {"*/0 * * * *", "the step of the minute"},
             {"*/90 * * * *", "from 1 to 60"},
             {"0 22-2 * * *", "runs backwards"},
             {"0 1, 2 * * *", "no space around a comma"},
             {"0 0 30 2 *", "never tick"},
             {"0 0 L * *", "L, W and # are not supported"},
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
