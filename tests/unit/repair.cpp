#include "unit/common.hpp"

namespace redlock::sim {

struct recorded : world {
    void record(const std::string& name) {
        await(own.transfer(await(own.acquire(name)), key_kind::record, 23h));
    }

    std::ptrdiff_t copies_of(const std::string& key) {
        return std::ranges::count_if(nodes,
                                     [&](server& node) { return node.value_of(key).has_value(); });
    }

    client& own = connected_client();
};

BOOST_FIXTURE_TEST_SUITE(repair_tests, recorded)

BOOST_AUTO_TEST_CASE(a_connected_client_carries_records_through_a_rolling_restart) {
    for (int name = 0; name != 600; ++name)
        record(std::to_string(name));
    for (server& node : nodes) {
        node.restart();
        run_for(3s);
    }
    BOOST_TEST(locks() == 1800U);
    const std::int64_t left = nodes[0].redis().execute({"PTTL", "599"}).integer;
    BOOST_TEST((left < (23h - 8s) / 1ms && left > (23h - 20s) / 1ms));
}

BOOST_AUTO_TEST_CASE(a_repair_on_request_does_that_where_no_client_was_connected) {
    record("job");
    await(own.submit(core::close_command{}));
    for (server& node : nodes) {
        node.restart();
        run_for(1min);
        client& doctor = connected_client();
        BOOST_TEST(!await(doctor.submit(core::repair_command{}))->code);
        BOOST_TEST(copies_of("job") == 3);
        await(doctor.submit(core::close_command{}));
    }
}

BOOST_AUTO_TEST_CASE(a_record_that_is_left_on_one_node_comes_back_with_the_history) {
    record("job");
    for (const std::size_t node : {0U, 1U})
        nodes[node].redis().execute({"DEL", "job"});
    await(own.submit(core::history_command{"job"}));
    BOOST_TEST(refused_as_busy(await(own.try_acquire("job"))));
}

BOOST_AUTO_TEST_CASE(a_copy_does_not_undo_a_break) {
    record("job");
    run_for(5ms);
    const fake_server::dataset before = nodes[2].redis().keys();
    nodes[2].kill();
    await(own.submit(core::break_command{"job", {}}));
    run_for(1s);
    nodes[2].restart(before);
    run_for(15s);
    BOOST_TEST(copies_of("job") == 0);

    // Nor does one that was read before the break, and comes late.
    const std::string value = before.at("job").text.value();
    const wire::request late = wire::ask::record{1h};
    const wire::own_keys keys{""};
    std::string bytes;
    wire::lock_writer{bytes, keys, {}}.write(std::array{wire::lock_request{"job", value, &late}});
    nodes[0].redis().execute(resp::decode_commands(bytes).at(0));
    BOOST_TEST(copies_of("job") == 0);
    record("job");
    BOOST_TEST(copies_of("job") >= 2);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::sim
