#include "unit/held_lock.hpp"

namespace redlock::sim {

BOOST_FIXTURE_TEST_SUITE(subscriber_tests, held_lock)

BOOST_AUTO_TEST_CASE(a_notice_is_no_vote_from_a_node_that_forgot) {
    for (const bool evicts : {false, true}) {
        world all;
        for (server& node : all.nodes)
            node.redis().config.evicting = evicts;
        const client_options unchecked{.health_check_interval = 1h};
        client& holder = all.connected_client(unchecked);
        client& b = all.connected_client(unchecked);
        client& c = all.connected_client(unchecked);
        all.nodes[1].redis().execute({"FLUSHALL"}); // So that its uptime is no proof of age.
        all.await(holder.submit(core::inspect_command{"lock"}));
        all.await(b.submit(core::inspect_command{"lock"}));
        all.run_for(11s);
        all.nodes[2].redis().execute({"SET", "lock", "stray", "PX", "100"});
        const call first = all.await(holder.acquire("lock"));
        const call waiting = b.acquire("lock");
        all.run_for(200ms);
        const call behind = c.acquire("lock");
        all.run_for(200ms);

        // Node 1 loses the key, and C's leaving hands it to B there, who also has node 2.
        if (evicts)
            all.nodes[1].redis().evict("lock");
        else
            all.nodes[1].redis().execute({"DEL", "lock", "__redlock__:marker"});
        c.cancel(behind);
        all.run_for(1s);
        BOOST_TEST(holder.valid(first));
        BOOST_TEST(!waiting->completed_at);
    }
}

BOOST_AUTO_TEST_CASE(a_notice_is_no_vote_from_a_node_that_may_have_evicted) {
    world all{1};
    all.nodes[0].redis().config.evicting = true;
    client& holder = all.connected_client();
    client& b = all.connected_client();
    client& c = all.connected_client();
    const call first = all.await(holder.acquire("lock"));
    const call waiting = b.acquire("lock");
    all.run_for(300ms);
    const call behind = c.acquire("lock");
    all.run_for(300ms);
    all.nodes[0].redis().evict("lock");
    c.cancel(behind); // Its leaving hands the lock to B.
    all.run_for(50ms);
    BOOST_TEST(holder.valid(first));
    BOOST_TEST(!waiting->completed_at);
}

BOOST_AUTO_TEST_CASE(a_notice_is_no_vote_from_a_node_that_is_recovering) {
    world all;
    client& holder = all.connected_client();
    client& b = all.connected_client();
    client& c = all.connected_client();
    all.nodes[2].redis().execute({"SET", "lock", "stray", "PX", "60000"});
    const call first = all.await(holder.acquire("lock", {.auto_renew = false}));
    holder.paused = true;
    all.nodes[1].restart();
    all.nodes[1].redis().execute({"SET", "lock", "stray", "PX", "60000"});
    all.run_for(2s);
    const call waiting = b.acquire("lock");
    all.run_for(600ms);
    const call behind = c.acquire("lock");
    all.run_for(300ms);
    all.nodes[1].redis().execute({"DEL", "lock"});
    all.nodes[2].redis().execute({"DEL", "lock"});
    c.cancel(behind); // Its leaving hands the lock to B on both.
    all.run_for(50ms);
    BOOST_TEST(holder.valid(first));
    BOOST_TEST(!waiting->completed_at);
}

BOOST_AUTO_TEST_CASE(a_notice_is_no_vote_from_a_node_whose_clock_stepped) {
    world all{1};
    client& holder = all.connected_client();
    client& b = all.connected_client();
    const call first = all.await(holder.acquire("lock", {.ttl = 900ms, .auto_renew = false}));
    const call waiting = b.acquire("lock");
    all.run_for(100ms);
    client& c = all.connected_client();
    const call behind = c.acquire("lock");
    all.run_for(150ms);
    all.nodes[0].clock.offset += 700ms;
    c.cancel(behind); // Its leaving hands the lock to B.
    all.run_for(50ms);
    BOOST_TEST((holder.valid(first) && !waiting->completed_at));
}

BOOST_AUTO_TEST_CASE(a_grant_is_not_taken_back_from_a_waiter_that_publish_did_not_count) {
    for (server& node : nodes)
        node.redis().config.subscribers_elsewhere = true;
    const auto [b, waiting] = waiter();
    a.release(held);
    run_for(5ms);
    client& c = connected_client();
    const call tried = await(c.try_acquire("lock"));
    BOOST_TEST(c.valid(tried) != b->valid(waiting));
}

BOOST_AUTO_TEST_CASE(a_killed_waiter_costs_nothing_although_someone_subscribes_to_every_channel) {
    for (server& node : nodes)
        node.redis().config.pattern_subscribers = 2;
    kill(*waiter().first);
    const auto [c, second] = waiter();
    a.release(held);
    run_for(1ms);
    BOOST_TEST(c->valid(second));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
