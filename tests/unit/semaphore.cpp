#include "unit/common.hpp"

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(semaphore_tests, world)

BOOST_AUTO_TEST_CASE(three_clients_on_three_different_majorities_get_two_slots) {
    std::vector<call> tries;
    for (std::size_t unseen = 0; unseen != 3; ++unseen) {
        client& next = add_client();
        cut_off(next, {unseen});
        tries.push_back(await(next.try_acquire("pool", {.slots = 2})));
    }
    BOOST_TEST((tries[0]->lease && tries[1]->lease));
    BOOST_TEST(refused_as_busy(tries[2]));
    BOOST_TEST(tries[2]->report->name == "pool");
}

BOOST_AUTO_TEST_CASE(simultaneous_tries_fill_every_slot) {
    client& a = connected_client();
    client& b = connected_client();
    std::vector<call> tries;
    while (tries.size() != 21)
        tries.push_back((tries.size() % 2 == 0 ? a : b).try_acquire("pool", {.slots = 20}));
    BOOST_TEST(std::ranges::count_if(
                   tries, [&](const call& each) { return await(each)->lease != nullptr; }) == 20);
}

BOOST_AUTO_TEST_CASE(a_waiter_takes_whichever_slot_is_freed_and_leaves_the_others) {
    client& a = connected_client();
    client& b = connected_client();
    const std::array held{await(a.acquire("pool", {.slots = 3})),
                          await(a.acquire("pool", {.slots = 3})),
                          await(a.acquire("pool", {.slots = 3}))};
    const call first = b.acquire("pool", {.slots = 3});
    run_for(50ms);
    const call second = connected_client().acquire("pool", {.slots = 3});
    const call impatient = await(b.acquire("pool", {.timeout = 1s, .slots = 3}));
    BOOST_TEST(impatient->code == errc::busy);

    a.release(held[1]);
    run_for(2ms);
    BOOST_TEST_REQUIRE(!!first->lease);
    BOOST_TEST(first->lease->name() == held[1]->lease->name());
    BOOST_TEST(!second->completed_at);
    a.release(held[0]);
    a.release(held[2]);
    run_for(30s);
    BOOST_TEST(b.valid(first));
    BOOST_TEST(locks() == 9U);
}

BOOST_AUTO_TEST_CASE(fences_rise_from_one_slot_to_another_whatever_the_clocks_say) {
    std::uint64_t last = 0;
    for (int turn = 0; turn != 10; ++turn) {
        for (server& node : nodes)
            node.clock.offset -= 1h;
        client& next = connected_client();
        const call held = await(next.acquire("pool", {.fence = true, .slots = 20}));
        BOOST_TEST(held->lease->fence() > last);
        last = held->lease->fence();
    }
}

BOOST_AUTO_TEST_CASE(an_owner_reenters_its_slot_and_bad_counts_are_refused) {
    client& a = connected_client();
    const owner me;
    const call outer = await(a.acquire("pool", {.slots = 9, .owner = me}));
    BOOST_TEST(await(a.acquire("pool", {.slots = 9, .owner = me}))->lease->name() ==
               outer->lease->name());
    for (const acquire_options& bad :
         {acquire_options{.slots = 0}, {.slots = max_slots + 1}, {.shared = true, .slots = 2}})
        BOOST_TEST(await(a.acquire("pool", bad))->code == errc::invalid_option);
}

BOOST_AUTO_TEST_CASE(a_name_is_a_lock_or_a_semaphore_of_one_size_at_a_time) {
    const std::array<acquire_options, 4> shapes{{{}, {.shared = true}, {.slots = 2}, {.slots = 3}}};
    client& a = connected_client();
    client& b = connected_client();
    for (const acquire_options& first : shapes) {
        const call held = await(a.acquire("name", first));
        run_for(15s);
        for (const acquire_options& second : shapes) {
            if (first.slots == second.slots)
                continue;
            BOOST_TEST(await(b.try_acquire("name", second))->code == errc::name_conflict);
            BOOST_TEST(await(b.acquire("name", second))->code == errc::name_conflict);
        }
        BOOST_TEST(a.valid(held));
        await(a.release(held));
        run_for(1ms);
        BOOST_TEST(locks() == 0U);
    }
}

BOOST_AUTO_TEST_CASE(a_slot_that_was_waited_for_or_adopted_keeps_the_name_too) {
    client& a = connected_client();
    client& b = connected_client();
    const auto is_a_semaphore = [&] {
        const call seen = await(a.submit(core::inspect_command{"pool"}));
        return seen->report->holder && seen->report->holder->slots == 1;
    };
    const call first = await(a.acquire("pool", {.slots = 1}));
    const call waiting = b.acquire("pool", {.slots = 1});
    run_for(100ms);
    a.release(first);
    await(waiting);
    BOOST_TEST(is_a_semaphore());
    const std::string text = await(b.transfer(waiting, key_kind::exported))->exported;
    BOOST_TEST(is_a_semaphore());
    const call adopted = await(a.adopt(text));
    BOOST_TEST(is_a_semaphore());
    await(a.release(adopted));
    BOOST_TEST(!is_a_semaphore());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
