#include "unit/common.hpp"

#include "wire/export_text.hpp"

namespace redlock::sim {

struct two_clients : world {
    std::string exported(const call& lease) {
        return await(a.transfer(lease, key_kind::exported))->exported;
    }

    client& a = connected_client();
    client& b = connected_client();
};

BOOST_FIXTURE_TEST_SUITE(lease_transfer_tests, two_clients)

BOOST_AUTO_TEST_CASE(an_exported_lock_is_never_free_and_only_its_adopter_holds_it) {
    const std::string name{"a/b %20 \0\r\n锁", 14};
    const call held = await(a.acquire(name, {.task = "my task", .fence = true}));
    const std::string text = exported(held);
    BOOST_TEST(std::ranges::all_of(text, [](char each) { return each > ' ' && each <= '~'; }));
    BOOST_TEST(!a.valid(held));
    BOOST_TEST(await(a.release(held))->release == release_status::not_held);
    BOOST_TEST(refused_as_busy(await(a.try_acquire(name))));

    const call adopted = await(b.adopt(" " + text + "\r\n"));
    run_for(30s);
    BOOST_TEST(b.valid(adopted));
    BOOST_TEST(adopted->lease->name() == name);
    BOOST_TEST(adopted->lease->fence() > held->lease->fence());
    await(b.release(adopted));
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_CASE(a_stale_export_changes_nothing) {
    const std::string used = exported(await(a.acquire("used")));
    const std::string expired = exported(await(a.acquire("expired")));
    const call adopted = await(b.adopt(used));
    BOOST_TEST(await(a.adopt(used))->code == errc::lost);
    run_for(11s);
    BOOST_TEST(await(a.adopt(expired))->code == errc::lost);
    run_for(1s);
    BOOST_TEST(locks() == 3U);
    BOOST_TEST(b.valid(adopted));
}

BOOST_AUTO_TEST_CASE(of_two_simultaneous_adopters_one_wins) {
    const std::string text = exported(await(a.acquire("lock")));
    a.routes[0].latency = b.routes[1].latency = b.routes[2].latency = 100us;
    const call by_a = a.adopt(text);
    const call by_b = b.adopt(text);
    BOOST_TEST(await(by_a)->code == errc::lost);
    BOOST_TEST(b.valid(await(by_b)));
}

BOOST_AUTO_TEST_CASE(an_adoption_during_an_outage_can_be_tried_again) {
    const std::string text = exported(await(a.acquire("lock")));
    cut_off(b, {1, 2});
    run_for(2s);
    BOOST_TEST(await(b.adopt(text))->code == errc::no_quorum);
    BOOST_TEST(locks() == 3U);
    cut_off(b, {1, 2}, false);
    run_for(2s);
    BOOST_TEST(b.valid(await(b.adopt(text))));
}

BOOST_AUTO_TEST_CASE(no_text_adopts_a_lease_that_is_in_use) {
    const call held = await(a.acquire("lock"));
    const std::string forged =
        wire::write_export({"lock", std::string{held->lease->value()}, false});
    for (const std::string& text : {forged, std::string{}, std::string{"redlock-export/1/plain/%"}})
        BOOST_TEST(await(b.adopt(text))->code == errc::invalid_option);
}

BOOST_AUTO_TEST_CASE(a_lease_with_other_entries_or_one_that_is_lost_is_not_exported) {
    const owner me;
    const call outer = await(a.acquire("lock", {.auto_renew = false, .owner = me}));
    const call inner = await(a.acquire("lock", {.owner = me}));
    BOOST_TEST(await(a.transfer(inner, key_kind::exported))->code == errc::invalid_option);
    BOOST_TEST(a.valid(outer));
    run_for(9900ms);
    BOOST_TEST(await(a.transfer(outer, key_kind::exported))->code == errc::lost);
    run_for(1ms);
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_CASE(a_record_lives_for_its_delay_on_every_node_whatever_the_ttl) {
    for (const time delay : {time{1s}, time{50s}}) {
        const call held = await(a.acquire("lock", {.task = "mail"}));
        nodes[2].redis().execute({"DEL", "lock"});
        BOOST_TEST(!await(a.transfer(held, key_kind::record, delay))->code);
        run_for(delay - 10ms);
        BOOST_TEST(locks() == 3U);
        const holder seen = await(b.try_acquire("lock"))->report->holder.value();
        BOOST_TEST(seen.kind == key_kind::record);
        BOOST_TEST(seen.task == "mail");
        run_for(20ms);
        BOOST_TEST(locks() == 0U);
    }
}

BOOST_AUTO_TEST_CASE(a_record_that_gets_no_quorum_is_taken_back) {
    const call held = await(a.acquire("lock"));
    cut_off(a, {1, 2});
    BOOST_TEST(await(a.transfer(held, key_kind::record, 1h))->code == errc::no_quorum);
    cut_off(a, {1, 2}, false);
    run_for(1s);
    BOOST_TEST(locks() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
