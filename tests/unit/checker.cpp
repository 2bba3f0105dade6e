#include "checker/checker.hpp"

#include "support/printing.hpp"

namespace redlock::checker {

using namespace std::chrono_literals;

/// A is paused and writes late, B takes over after a gap, and C uses another name.
struct good_run {
    history run{.tenures = {{"B", "lock", 3s, 4s, 20},
                            {"A", "lock", 0s, 1s, 10},
                            {"C", "other", 0s, 9s, 5}},
                .writes = {{500ms, 1}, {3500ms, 0}, {3600ms, 1}, {3700ms, 2}},
                .demands = {{"lock", "after healing", 2s, 3s}}};
};

BOOST_FIXTURE_TEST_SUITE(checker_tests, good_run)

BOOST_AUTO_TEST_CASE(a_good_run_has_no_violation) {
    const findings found = check(run);
    BOOST_TEST(found.violations.empty());
    BOOST_TEST(found.refused_writes.size() == 1U);
    BOOST_TEST(found.longest_outage == 3s);
}

BOOST_AUTO_TEST_CASE(an_overlap_of_a_nanosecond_is_found_behind_a_lease_in_between) {
    run.tenures[1].until = 3s;
    BOOST_TEST(check(run).violations.empty());
    run.tenures[1].until += 1ns;
    BOOST_TEST(check(run).count(rule::one_holder) == 1U);
    run.tenures.push_back({"D", "lock", 1s, 2s});
    BOOST_TEST(check(run).count(rule::one_holder) == 2U);
}

BOOST_AUTO_TEST_CASE(a_fence_that_repeats_lets_the_paused_holder_write) {
    run.tenures[0].fence = 10;
    BOOST_TEST(check(run).count(rule::rising_fences) == 1U);
    BOOST_TEST(check(run).count(rule::fenced_store) == 1U);
}

BOOST_AUTO_TEST_CASE(a_fence_that_falls_locks_the_new_holder_out) {
    run.tenures[0].fence = 9;
    BOOST_TEST(mentions(check(run).violations.at(1).text, "refused the new holder B"));
}

BOOST_AUTO_TEST_CASE(readers_may_overlap_each_other_and_no_writer) {
    run.tenures.push_back({"R", "lock", 1s, 3s, 15, true});
    run.tenures.push_back({"S", "lock", 2s, 3s, 12, true});
    BOOST_TEST(check(run).violations.empty());
    run.tenures.back().until += 1ns;
    run.tenures.back().fence = 10;
    BOOST_TEST(check(run).count(rule::one_holder) == 1U);
    BOOST_TEST(check(run).count(rule::rising_fences) == 1U);
}

BOOST_AUTO_TEST_CASE(a_slots_fence_must_beat_those_granted_before_it_was_asked_for) {
    const auto faults_if_asked_at = [](time asked_at) {
        return check({.tenures = {{"A", "pool", 2s, 3s, 9, false, 2, 1s},
                                  {"B", "pool", 4s, 5s, 8, false, 2, asked_at}}})
            .count(rule::rising_fences);
    };
    BOOST_TEST(faults_if_asked_at(1s) == 0U);
    BOOST_TEST(faults_if_asked_at(3s) == 1U);
}

BOOST_AUTO_TEST_CASE(a_semaphore_admits_its_slots_and_no_more) {
    for (const time from : {0s, 1s, 2s})
        run.tenures.push_back({"W", "pool", from, from + 2s, 0, false, 2});
    BOOST_TEST(check(run).violations.empty());
    run.tenures.back().from -= 1ns;
    BOOST_TEST(check(run).count(rule::one_holder) == 1U);
}

BOOST_AUTO_TEST_CASE(a_tick_must_not_run_twice_and_must_run_if_it_was_due) {
    run.runs = {{"A", 0s, 7}, {"B", 3s, 9}};
    BOOST_TEST(check(run).violations.empty());
    run.every_tick_is_due = true;
    BOOST_TEST(mentions(check(run).violations.at(0).text, "nobody ran tick 8"));
    run.runs[1].tick = 7;
    BOOST_TEST(mentions(check(run).violations.at(0).text, "both ran tick 7"));
}

BOOST_AUTO_TEST_CASE(a_late_grant_a_key_left_and_a_complaint_are_violations) {
    run.demands[0].until -= 1ns;
    run.keys_left.emplace_back("lock on n1");
    run.complaints.emplace_back("a call never completed");
    for (const rule broken : {rule::progress, rule::no_keys, rule::conduct})
        BOOST_TEST(check(run).count(broken) == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::checker
