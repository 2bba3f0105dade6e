#include "unit/common.hpp"

namespace redlock::sim {

constexpr acquire_options as_reader{.shared = true};

BOOST_FIXTURE_TEST_SUITE(sharing_tests, world)

BOOST_AUTO_TEST_CASE(readers_share_renew_and_exclude_writers_and_plain_set) {
    client& a = connected_client();
    client& b = connected_client();
    const call first = await(a.acquire("lock", as_reader));
    const call second = await(b.try_acquire("lock", {.ttl = 1s, .shared = true}));
    BOOST_TEST(second->took() == 1ms);
    run_for(30s);
    BOOST_TEST((a.valid(first) && b.valid(second)));
    BOOST_TEST(await(b.try_acquire("lock"))->report->holder.value().count == 2U);
    BOOST_TEST((nodes[0].redis().execute({"SET", "lock", "x", "NX", "PX", "9"}).type ==
                wire::reply_type::nil));

    BOOST_TEST(await(a.release(first))->release == release_status::released);
    BOOST_TEST(refused_as_busy(await(a.try_acquire("lock"))));
    await(b.release(second));
    BOOST_TEST(locks() == 0U);
    await(a.acquire("lock"));
    BOOST_TEST(refused_as_busy(await(b.try_acquire("lock", as_reader))));
}

BOOST_AUTO_TEST_CASE(a_brief_reader_does_not_shorten_a_long_one_and_a_dead_one_expires_alone) {
    client& a = connected_client();
    client& b = connected_client();
    const call lasting = await(a.acquire("lock", {.auto_renew = false, .shared = true}));
    await(b.acquire("lock", {.ttl = 1s, .shared = true}));
    kill(b);
    run_for(5s);
    BOOST_TEST(await(a.try_acquire("lock"))->report->holder.value().count == 1U);
    a.release(lasting);
    BOOST_TEST(a.valid(await(a.try_acquire("lock"))));
}

BOOST_AUTO_TEST_CASE(a_waiting_writer_goes_before_later_readers_who_then_enter_together) {
    client& a = connected_client();
    client& b = connected_client();
    client& c = connected_client();
    const call reading = await(a.acquire("lock", {.fence = true, .shared = true}));
    const call writing = b.acquire("lock", {.fence = true});
    run_for(20ms);
    BOOST_TEST(refused_as_busy(await(c.try_acquire("lock", as_reader))));
    std::vector<call> readers{a.acquire("lock", as_reader)};
    while (readers.size() != 1000)
        readers.push_back(c.acquire("lock", as_reader));
    run_for(1s);
    const std::size_t before = lock_commands();
    run_for(1s);
    BOOST_TEST(lock_commands() - before < 3U * 20);

    a.release(reading);
    BOOST_TEST(await(writing)->lease->fence() > reading->lease->fence());
    BOOST_TEST(std::ranges::none_of(
        readers, [](const call& each) { return each->completed_at.has_value(); }));
    b.release(writing);
    run_for(2ms);
    BOOST_TEST(
        std::ranges::all_of(readers, [](const call& each) { return each->lease != nullptr; }));
}

BOOST_AUTO_TEST_CASE(readers_that_ask_together_share_one_grant_until_the_last_has_left) {
    client& a = connected_client();
    const std::array readers{a.acquire("lock", as_reader), a.acquire("lock", as_reader),
                             a.acquire("lock", {.task = "other", .shared = true}),
                             a.acquire("lock", as_reader)};
    await(a.release(await(readers[2])));
    BOOST_TEST(readers[2]->lease->value() != readers[0]->lease->value());
    const call writing = connected_client().acquire("lock");
    for (const std::size_t leaving : {0U, 3U, 1U}) {
        run_for(15s);
        BOOST_TEST(!writing->completed_at.has_value());
        BOOST_TEST(readers.at(leaving)->took() == 1ms);
        BOOST_TEST(readers.at(leaving)->lease->value() == readers[0]->lease->value());
        BOOST_TEST(a.valid(readers.at(leaving)));
        BOOST_TEST(await(a.release(readers.at(leaving)))->release == release_status::released);
        BOOST_TEST(!a.valid(readers.at(leaving)));
    }
    BOOST_TEST(await(writing)->lease != nullptr);
}

BOOST_AUTO_TEST_CASE(every_reader_on_a_grant_hears_of_its_loss) {
    client& a = connected_client();
    std::vector<call> readers;
    while (readers.size() != 5000)
        readers.push_back(a.acquire("lock", as_reader));
    std::vector<call> watches;
    watches.reserve(readers.size());
    for (const call& each : readers)
        watches.push_back(a.wait_lost(await(each)));
    run_for(1s);
    BOOST_TEST(a.pending_calls() == watches.size());
    BOOST_TEST(await(a.try_acquire("lock"))->report->holder.value().count == 2U);
    await(a.submit(core::break_command{"lock", {}}));
    run_for(4s);
    BOOST_TEST(std::ranges::all_of(
        watches, [](const call& each) { return each->completed_at && !each->code; }));
    BOOST_TEST(std::ranges::none_of(readers, [&](const call& each) { return a.valid(each); }));
}

BOOST_AUTO_TEST_CASE(a_reader_that_came_after_a_writer_does_not_share_an_earlier_readers_grant) {
    client& a = connected_client();
    client& b = connected_client();
    const call blocking = await(b.acquire("lock"));
    const call early = a.acquire("lock", as_reader);
    run_for(20ms);
    const call writing = connected_client().acquire("lock");
    run_for(20ms);
    const call late = a.acquire("lock", as_reader);
    b.release(blocking);
    a.release(await(early));
    BOOST_TEST(await(writing)->lease != nullptr);
    BOOST_TEST(!late->completed_at.has_value());
}

BOOST_AUTO_TEST_CASE(a_stream_of_readers_that_cannot_share_does_not_starve_a_writer) {
    client& a = connected_client();
    client& b = connected_client();
    const call blocking = await(b.acquire("lock"));
    const auto read = [&] {
        const call reader = a.acquire("lock", {.shared = true, .owner = owner{}});
        reader->then = [&, reader](const auto&) { after(3ms, [&, reader] { a.release(reader); }); };
        run_for(300us);
    };
    for (int step = 0; step != 30; ++step)
        read();
    b.release(blocking);
    for (int step = 0; step != 30; ++step)
        read();
    const call writing = b.acquire("lock");
    for (int step = 0; step != 100 && !writing->completed_at; ++step)
        read();
    BOOST_TEST(b.valid(writing));
    b.release(writing);
    run_for(1s);
}

BOOST_AUTO_TEST_CASE(readers_go_on_once_the_writer_ahead_of_them_gives_up) {
    client& a = connected_client();
    await(a.acquire("lock", as_reader));
    const call writing = connected_client().acquire("lock", {.timeout = 100ms});
    run_for(20ms);
    const call reading = await(a.acquire("lock", as_reader));
    BOOST_TEST(reading->completed_at.value() - writing->completed_at.value() == 1ms);
}

BOOST_AUTO_TEST_CASE(a_set_that_the_library_did_not_make_is_left_alone) {
    client& a = connected_client();
    for (server& node : nodes)
        node.redis().execute({"ZADD", "lock", "5", "score"});
    BOOST_TEST(await(a.acquire("lock", as_reader))->code == errc::name_conflict);
    BOOST_TEST(nodes[0].redis().execute({"ZCARD", "lock"}).integer == 1);
    BOOST_TEST(nodes[0].redis().execute({"PTTL", "lock"}).integer == -1);
}

BOOST_AUTO_TEST_CASE(readers_have_the_restart_guard_repair_and_the_loss_signal) {
    client& a = connected_client();
    const call reading = await(a.acquire("lock", as_reader));
    const call writing = connected_client().acquire("lock");
    for (server& node : nodes) {
        node.restart();
        run_for(14s);
    }
    BOOST_TEST(a.valid(reading));
    nodes[0].restart();
    nodes[1].restart();
    await(a.wait_lost(reading));
    BOOST_TEST(!writing->completed_at);
}

BOOST_AUTO_TEST_CASE(simultaneous_readers_of_one_owner_are_one_lease) {
    client& a = connected_client();
    const acquire_options mine{.shared = true, .owner = owner{}};
    const call first = a.acquire("lock", mine);
    await(a.release(await(a.acquire("lock", mine))));
    connected_client().acquire("lock");
    run_for(1s);
    BOOST_TEST(await(a.acquire("lock", mine))->took() == 0s);
}

BOOST_AUTO_TEST_CASE(a_reader_cannot_reenter_as_a_writer) {
    client& a = connected_client();
    const owner me;
    await(a.acquire("lock", {.shared = true, .owner = me}));
    BOOST_TEST(await(a.acquire("lock", {.owner = me}))->code == errc::invalid_option);
}

BOOST_AUTO_TEST_CASE(a_readers_acquire_that_comes_late_does_not_shorten_its_renewal) {
    const std::string reader = "redlock/1:shared reader";
    fake_server& redis = nodes[0].redis();
    const auto take = [&](std::chrono::milliseconds ttl) {
        const wire::request asked = wire::ask::take{ttl, 0};
        const wire::own_keys keys{""};
        std::string bytes;
        wire::lock_writer{bytes, keys, {}}.write(
            std::array{wire::lock_request{"lock", reader, &asked}});
        redis.execute(resp::decode_commands(bytes).at(0));
        return redis.keys().at("lock").scores.at(reader);
    };
    const std::int64_t renewed_until = take(10s);
    BOOST_TEST(take(2s) == renewed_until);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
