#include "unit/common.hpp"

#include "sim/job_instance.hpp"

#include <redlock/history.hpp>

#include <deque>

namespace redlock::sim {

struct fleet : world {
    struct started_run {
        std::chrono::sys_seconds tick;
        time late_by;
        const client* by;
    };

    client& add_instance(time skew = {}) {
        client& process = add_client();
        process.wall_step = skew;
        instances.emplace_back(
            *this, process, terms, [this, &process](std::chrono::sys_seconds tick) {
                runs.push_back({tick, wall_origin + now() - tick.time_since_epoch(), &process});
                return std::pair{length, runs.size() <= failures ? wire::stage::failed
                                                                 : wire::stage::succeeded};
            });
        return process;
    }

    /// Until that long after the next tick, or before it.
    void run_to_tick(time offset, time period = 1h) {
        run_for(period - ((wall_origin + now()) % period) + offset);
    }

    std::vector<past_run> history() {
        const call asked = await(connected_client().submit(core::history_command{"job"}));
        return std::any_cast<std::vector<past_run>>(asked->found);
    }

    core::job terms = job_every(1h);
    time length = 1ms;
    std::size_t failures = 0;
    std::deque<job_instance> instances;
    std::vector<started_run> runs;
};

/// With ticks a minute apart, which takes less time to simulate.
struct minutely : fleet {
    minutely() { terms = job_every(60s); }
    void run_to_tick(time offset) { fleet::run_to_tick(offset, 1min); }

    /// Until the first instance has sent its claim.
    void run_to_claim() {
        BOOST_TEST_REQUIRE(run_until([&] { return !instances[0].state().value.empty(); }, 2min));
    }
};

tick_counts ticks_of(const client& process) {
    return process.meter.read().ticks;
}

BOOST_FIXTURE_TEST_SUITE(job_tests, minutely)

BOOST_AUTO_TEST_CASE(each_tick_runs_once_and_on_time_whatever_the_instances_clocks_say) {
    const std::array all{&add_instance(-2h), &add_instance(8s), &add_instance(1h)};
    run_to_tick(2min + 1s);
    BOOST_TEST_REQUIRE(runs.size() == 3U);
    for (const started_run& run : runs)
        BOOST_TEST((run.late_by >= 0s && run.late_by < 50ms));
    for (const client* each : all) {
        const tick_counts counted = ticks_of(*each);
        BOOST_TEST(counted.run + counted.run_elsewhere == 3U);
        BOOST_TEST(std::cmp_equal(lines_with(*each, "run by 192.0.2."), counted.run_elsewhere));
    }
}

BOOST_AUTO_TEST_CASE(an_outage_across_a_tick_only_delays_it) {
    client& a = add_instance();
    run_to_tick(-5s);
    cut_off(a, {0, 1});
    run_for(25s);
    cut_off(a, {0, 1}, false);
    run_for(5s);
    BOOST_TEST_REQUIRE(runs.size() == 1U);
    BOOST_TEST(runs[0].late_by > 20s);
}

BOOST_AUTO_TEST_CASE(an_outage_beyond_max_delay_is_logged_and_counted) {
    terms.max_delay = 10s;
    const client& a = add_instance();
    run_to_tick(-5s);
    nodes[0].kill();
    nodes[1].kill();
    run_for(16s);
    BOOST_TEST(lines_with(a, "missed: \"job\": too few nodes") == 1);
    BOOST_TEST(ticks_of(a).missed == 1U);
}

BOOST_AUTO_TEST_CASE(a_starting_instance_catches_up_only_on_a_schedule_that_has_run) {
    add_instance();
    run_for(5s);
    BOOST_TEST(runs.empty());
    run_to_tick(1s);
    instances[0].drain();
    add_instance();
    run_for(5s);
    BOOST_TEST(runs.size() == 1U);
    instances[1].drain();
    run_to_tick(1s);
    terms.schedule = "changed";
    add_instance();
    run_for(5s);
    BOOST_TEST(runs.size() == 1U);
    terms = job_every(60s);
    add_instance();
    run_for(1s);
    BOOST_TEST(runs.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_tick_that_nodes_may_have_forgotten_is_missed_and_not_run_again) {
    client& late = add_instance();
    add_instance();
    run_to_tick(-1s);
    late.paused = true;
    run_for(2s);
    nodes[0].restart();
    nodes[1].restart();
    nodes[2].kill();
    late.paused = false;
    run_for(20s);
    BOOST_TEST(runs.size() == 1U);
    BOOST_TEST(lines_with(late, "have forgotten their keys since it was due") == 1);
    run_to_tick(1s);
    BOOST_TEST(runs.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_node_whose_clock_has_not_reached_a_tick_gives_no_vote_for_it) {
    nodes[1].clock.offset -= 30s;
    nodes[2].clock.offset += 1s;
    client& a = add_instance();
    run_to_tick(-5s);
    cut_off(a, {2});
    run_for(34s);
    BOOST_TEST(runs.empty());
    run_for(3s);
    BOOST_TEST(runs.size() == 1U);
}

BOOST_AUTO_TEST_CASE(the_job_goes_on_after_the_nodes_clocks_were_ahead_for_a_moment) {
    const client& a = add_instance();
    run_to_tick(1s);
    for (const time step : {1h, -1h}) {
        for (server& node : nodes)
            node.clock.offset += step;
        run_for(15s);
    }
    runs.clear();
    run_to_tick(1s);
    BOOST_TEST(runs.size() == 1U);
    BOOST_TEST(lines_with(a, "missed here") == 1);
}

BOOST_AUTO_TEST_CASE(a_winner_that_is_stopped_before_it_starts_gives_the_tick_back) {
    add_instance();
    const client& other = add_instance(-100ms);
    run_to_claim();
    instances[0].drain();
    run_for(1s);
    BOOST_TEST_REQUIRE(runs.size() == 1U);
    BOOST_TEST(runs[0].by == &other);
    BOOST_TEST((history().at(1).state == run_state::given_back));
}

BOOST_AUTO_TEST_CASE(a_winner_that_dies_before_it_starts_leaves_the_tick_claimed) {
    client& doomed = add_instance();
    const client& other = add_instance(-100ms);
    run_to_claim();
    doomed.paused = true;
    run_for(12s);
    BOOST_TEST(runs.empty());
    BOOST_TEST(lines_with(other, "and not finished") == 1);
    BOOST_TEST(lines_with(other, "run by") == 0);
    BOOST_TEST(ticks_of(other).failed == 1U);
    BOOST_TEST((history().at(0).state == run_state::unfinished));
}

BOOST_AUTO_TEST_CASE(a_claim_that_lands_after_the_lock_has_passed_on_starts_no_run) {
    terms.lease.ttl = 200ms;
    client& slow = add_client({.node_timeout = 5s});
    const auto own = std::make_shared<core::job>(terms);
    const call awaiting = slow.submit(core::await_run_command{own});
    add_instance(-100ms);
    BOOST_TEST_REQUIRE(run_until([&] { return !own->value.empty(); }, 2min));
    cut_off(slow, {0, 1, 2});
    run_for(500ms); // Too short for its terms to run out, which would also void its votes.
    cut_off(slow, {0, 1, 2}, false);
    run_for(5s);
    BOOST_TEST(runs.size() == 1U);
    BOOST_TEST(!awaiting->completed_at.has_value());
}

BOOST_AUTO_TEST_CASE(an_instance_that_gets_the_lock_just_after_another_has_run_looks_again) {
    client& slow = add_instance();
    add_instance(-100ms);
    run_to_tick(-1s);
    set_round_trip(slow, 80ms);
    run_for(5s);
    BOOST_TEST(runs.size() == 1U);
    BOOST_TEST(lines_with(slow, "run by") == 1);
}

BOOST_AUTO_TEST_CASE(a_failed_run_is_repeated_by_another_instance_only_as_often_as_allowed) {
    failures = 100;
    terms.attempts = 3;
    const std::array all{&add_instance(), &add_instance()};
    run_to_tick(30s);
    BOOST_TEST_REQUIRE(runs.size() == 3U);
    BOOST_TEST(runs[1].by != runs[0].by);
    BOOST_TEST((runs[2].tick == runs[0].tick));
    for (const client* each : all)
        BOOST_TEST(ticks_of(*each).failed == 1U);
    failures = 4;
    run_to_tick(30s);
    BOOST_TEST(runs.size() == 5U);
    BOOST_TEST(ticks_of(*all[0]).run + ticks_of(*all[1]).run == 1U);
}

BOOST_AUTO_TEST_CASE(a_run_whose_instance_dies_is_repeated_only_with_more_attempts) {
    for (const unsigned attempts : {1U, 2U}) {
        minutely scene;
        scene.terms.attempts = attempts;
        scene.length = 5s;
        client& doomed = scene.add_instance();
        scene.add_instance(-100ms);
        scene.run_to_tick(1s);
        scene.kill(doomed);
        scene.run_for(30s);
        BOOST_TEST(scene.runs.size() == attempts);
    }
}

BOOST_AUTO_TEST_CASE(ticks_during_a_run_are_skipped_everywhere_and_not_caught_up) {
    length = 130s;
    const client& runner = add_instance();
    const client& other = add_instance(-100ms);
    run_to_tick(140s);
    add_instance();
    run_for(5s);
    BOOST_TEST(runs.size() == 1U);
    BOOST_TEST(ticks_of(runner).skipped == 2U);
    BOOST_TEST(ticks_of(other).skipped == 2U);
    BOOST_TEST(lines_with(other, "still held by") == 2);
}

BOOST_AUTO_TEST_CASE(a_record_of_the_released_version_on_one_node_counts) {
    const client& a = add_instance();
    const auto tick = terms.next(
        std::chrono::floor<std::chrono::seconds>(std::chrono::sys_time<time>{wall_origin + now()}));
    nodes[2].redis().execute({"SET", terms.record_name(tick),
                              "redlock/1:record old 192.0.2.99 1 2030-01-01T00:00:00.000Z a-b task",
                              "PX", "3600000"});
    run_to_tick(5s);
    BOOST_TEST(runs.empty());
    BOOST_TEST(lines_with(a, "run by 192.0.2.99") == 1);
    BOOST_TEST(nodes[0].value_of(terms.record_name(tick)).has_value());
}

BOOST_AUTO_TEST_CASE(such_a_record_is_not_hidden_by_a_claim_that_was_given_back) {
    const client& a = add_instance();
    const std::string record =
        terms.record_name(terms.next(std::chrono::floor<std::chrono::seconds>(
            std::chrono::sys_time<time>{wall_origin + now()})));
    const auto store = [&](const std::string& tag) {
        const std::string value = tag + " old 192.0.2.99 1 2030-01-01T00:00:00.000Z a-b task";
        for (const std::size_t node : {0U, 1U})
            nodes[node].redis().execute({"SET", record, value, "PX", "100000"});
    };
    run_to_claim();
    store("redlock/1");
    run_for(2ms);
    store("redlock/1:record");
    run_for(5s);
    BOOST_TEST(runs.empty());
    BOOST_TEST(lines_with(a, "run by 192.0.2.99") == 1);
}

BOOST_AUTO_TEST_CASE(an_instance_that_starts_in_an_outage_with_its_clock_ahead_goes_on_after_it) {
    run_to_tick(-30s);
    client& a = add_instance(1h);
    cut_off(a, {0, 1, 2});
    run_for(40s);
    cut_off(a, {0, 1, 2}, false);
    run_for(5s);
    BOOST_TEST(runs.size() == 1U);
}

BOOST_AUTO_TEST_CASE(the_history_is_bounded_expires_and_survives_a_rolling_restart) {
    terms = job_every(1s);
    length = 300ms;
    add_instance();
    run_for(120s);
    instances[0].drain();
    connected_client();
    for (server& node : nodes) {
        run_for(15s);
        node.restart();
    }
    run_for(15s);
    const std::vector<past_run> known = history();
    BOOST_TEST_REQUIRE(known.size() == 100U);
    BOOST_TEST((known[0].tick == runs.back().tick && known[0].state == run_state::succeeded));
    BOOST_TEST(std::chrono::abs(known[0].duration.value() - 300ms) <= 2ms);
    BOOST_TEST(known[0].runner.ip == runs.back().by->ip());
    const std::int64_t left = nodes[0].redis().execute({"PTTL", "job:__redlock__:journal"}).integer;
    BOOST_TEST((left > 0 && left <= std::chrono::days{35} / 1ms));
}

BOOST_FIXTURE_TEST_CASE(by_default_an_hourly_tick_may_start_for_half_an_hour, fleet) {
    add_instance();
    run_to_tick(1s);
    instances[0].drain();
    run_to_tick(29min);
    add_instance();
    run_for(1s);
    BOOST_TEST(runs.size() == 2U);
    instances[1].drain();
    run_to_tick(31min);
    add_instance();
    run_for(1s);
    BOOST_TEST(runs.size() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
