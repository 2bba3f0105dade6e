#include "unit/common.hpp"

namespace redlock::sim {
BOOST_FIXTURE_TEST_SUITE(fencing_tests, world)

call fenced_turn(world& all, client& who) {
    call held = all.await(who.acquire("lock", {.fence = true}));
    BOOST_TEST_REQUIRE(!!held->lease);
    all.await(who.release(held));
    return held;
}

/// Far above the nodes' clocks, as a client of format 1 whose clock is ahead leaves it.
void raise_counter(world& all, std::string_view name) {
    for (server& node : all.nodes) {
        node.redis().execute({"HSET", "__redlock__:fences",
                              std::to_string(wire::fence_counter(name)), "2000000000000000"});
    }
}

BOOST_AUTO_TEST_CASE(one_large_counter_and_one_fast_node_do_not_raise_other_fences) {
    nodes[0].clock.offset += 24h;
    client& a = connected_client();
    raise_counter(*this, "other");
    BOOST_TEST(await(a.acquire("other", {.fence = true}))->lease->fence() ==
               2'000'000'000'000'001U);
    BOOST_TEST(fenced_turn(*this, a)->lease->fence() < 1'900'000'001'000'000U);
}

BOOST_AUTO_TEST_CASE(a_fence_costs_no_extra_round_trip_while_clocks_agree) {
    client& a = connected_client();
    const call first = fenced_turn(*this, a);
    const call second = fenced_turn(*this, connected_client());
    BOOST_TEST(second->took() == 1ms);
    BOOST_TEST(second->lease->fence() > first->lease->fence());
    BOOST_TEST(await(a.acquire("plain"))->lease->fence() == 0U);
}

BOOST_AUTO_TEST_CASE(fences_rise_across_different_majorities_whatever_the_clocks_say) {
    std::uint64_t last = 0;
    for (std::size_t turn = 0; turn != 12; ++turn) {
        client& next = add_client();
        for (server& node : nodes)
            node.clock.offset -= 1h;
        run_for(turn == 0 ? 0s : 11s);
        cut_off(next, {turn % 3});
        const std::uint64_t fence = fenced_turn(*this, next)->lease->fence();
        BOOST_TEST(fence > last);
        last = fence;
    }
}

BOOST_AUTO_TEST_CASE(fences_rise_after_every_node_forgot_its_counter) {
    client& a = connected_client();
    client& b = connected_client();
    a.wall_step = 24h;
    b.wall_step = -24h;
    nodes[0].clock.offset -= 9s;
    run_for(2s);
    const std::uint64_t before = fenced_turn(*this, a)->lease->fence();
    for (server& node : nodes)
        node.restart();
    BOOST_TEST(fenced_turn(*this, b)->lease->fence() > before);
}

BOOST_AUTO_TEST_CASE(the_second_round_fails_if_the_key_has_gone) {
    client& b = connected_client();
    raise_counter(*this, "lock");
    const call held = b.acquire("lock", {.fence = true});
    run_for(1ms);
    for (server& node : nodes)
        BOOST_TEST(node.redis().execute({"DEL", "lock"}).integer == 1);
    BOOST_TEST(await(held)->took() > 2ms);
    BOOST_TEST((nodes[0].value_of("lock") == held->lease->value()));
}

BOOST_AUTO_TEST_CASE(a_step_of_the_wall_clock_changes_neither_leases_nor_the_order_of_fences) {
    client& a = connected_client();
    const call held = await(a.acquire("held"));
    std::uint64_t last = 0;
    for (const time step : {time{}, time{1h}, time{-1h}}) {
        const time before = a.remaining(held);
        a.wall_step = step;
        BOOST_TEST(a.remaining(held) == before);
        const std::uint64_t fence = fenced_turn(*this, a)->lease->fence();
        BOOST_TEST(fence > last);
        last = fence;
        run_for(30s);
        BOOST_TEST(a.valid(held));
    }
}

/// A holder, and a waiter that wants a fence.
struct fenced_waiter : world {
    fenced_waiter() { run_for(50ms); }

    std::uint64_t counter_on(std::size_t node) {
        return std::stoull(nodes[node].redis().execute({"HGET", "__redlock__:fences", field}).text);
    }

    std::string field = std::to_string(wire::fence_counter("lock"));
    client& a = connected_client();
    client& b = connected_client();
    call held = await(a.acquire("lock", {.fence = true}));
    call waiting = b.acquire("lock", {.fence = true});
};

BOOST_FIXTURE_TEST_CASE(a_waiter_gets_its_fence_with_the_hand_off, fenced_waiter) {
    const time released = now();
    a.release(held);
    BOOST_TEST(await(waiting)->lease->fence() > held->lease->fence());
    BOOST_TEST(now() - released == 1ms);
    BOOST_TEST(counter_on(0) == waiting->lease->fence() + 32);
}

BOOST_FIXTURE_TEST_CASE(a_waiter_whose_proposal_was_passed_records_a_larger_one, fenced_waiter) {
    const std::uint64_t passed = held->lease->fence() + 1'000'000'000;
    for (const std::size_t node : {1U, 2U})
        nodes[node].redis().execute({"HSET", "__redlock__:fences", field, std::to_string(passed)});
    a.release(held);
    BOOST_TEST(await(waiting)->lease->fence() == passed + 1);
    BOOST_TEST(counter_on(0) == passed + 1);
}

BOOST_FIXTURE_TEST_CASE(a_waiter_uses_no_proposal_that_has_yet_to_reach_the_nodes, fenced_waiter) {
    for (route& path : b.routes)
        path.holds_requests = true;
    run_for(260ms);
    a.release(held);
    run_for(10ms);
    BOOST_TEST(!waiting->completed_at.has_value());
    for (route& path : b.routes)
        path.holds_requests = false;
    await(waiting);
    BOOST_TEST(waiting->lease->fence() <= counter_on(0));
}

BOOST_AUTO_TEST_CASE(many_fences_at_once_each_beat_their_counter_and_are_recorded) {
    client& a = connected_client();
    const std::uint64_t ahead = static_cast<std::uint64_t>((wall_origin + 1h) / 1us);
    const auto field_of = [](int name) {
        return std::to_string(wire::fence_counter(std::to_string(name)));
    };
    for (server& node : nodes) {
        node.redis().execute(
            {"HSET", "__redlock__:fences", field_of(5), std::to_string(ahead), field_of(6), "-7"});
        node.redis().execute({"SET", "7", "theirs", "PX", "5000"});
    }
    std::vector<call> calls;
    for (int name = 0; name != 300; ++name)
        calls.push_back(a.try_acquire(std::to_string(name), {.fence = true}));
    BOOST_TEST(await(calls[5])->lease->fence() > ahead);
    BOOST_TEST(await(calls[6])->lease == nullptr);
    BOOST_TEST(refused_as_busy(await(calls[7])));
    for (const int name : {0, 255, 256, 299}) {
        const call won = await(calls[static_cast<std::size_t>(name)]);
        BOOST_TEST(won->took() == 1ms);
        const words read{"HGET", "__redlock__:fences", field_of(name)};
        BOOST_TEST(std::stoull(nodes[0].redis().execute(read).text) >= won->lease->fence());
    }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
