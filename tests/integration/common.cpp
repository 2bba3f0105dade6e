#include "integration/common.hpp"

namespace redlock::integration {
namespace {

auto into(std::promise<lease> promised) {
    return [promised = std::move(promised)](error_code, lease result) mutable {
        promised.set_value(std::move(result));
    };
}

} // namespace

client live_nodes::connect(const client_options& given) {
    client locks{thread.get_executor(), given};
    for (std::size_t node = 0; node != given.nodes.size(); ++node)
        BOOST_TEST_REQUIRE(becomes(locks, node, node_state::voting));
    return locks;
}

words live_nodes::through_proxies() {
    words addresses;
    for (const support::redis_server& node : nodes)
        addresses.push_back(proxies.emplace_back(node.port()).address());
    return addresses;
}

std::size_t live_nodes::locks() const {
    const words count{"EVAL", "return redis.call('DBSIZE') - #redis.call('KEYS', '*__redlock__:*')",
                      "0"};
    std::size_t total = 0;
    for (const support::redis_server& node : nodes)
        total += std::stoul(node.command(count));
    return total;
}

std::ptrdiff_t live_nodes::copies_of(const lease& held) const {
    const std::string value = held.report().holder.value().value;
    return std::ranges::count_if(nodes, [&](const support::redis_server& node) {
        return node.command({"GET", std::string{held.name()}}) == value;
    });
}

void live_nodes::on_all(const words& command) const {
    for (const support::redis_server& node : nodes)
        BOOST_TEST_REQUIRE(!mentions(node.command(command), "(error)"));
}

std::future<lease> start_acquire(client& locks, std::string_view name,
                                 const acquire_options& options) {
    std::promise<lease> promised;
    std::future<lease> result = promised.get_future();
    locks.async_acquire(name, options, into(std::move(promised)));
    return result;
}

lease acquire(client& locks, std::string_view name, const acquire_options& options) {
    return start_acquire(locks, name, options).get();
}

lease try_acquire(client& locks, std::string_view name, const acquire_options& options) {
    std::promise<lease> promised;
    std::future<lease> result = promised.get_future();
    locks.async_try_acquire(name, options, into(std::move(promised)));
    return result.get();
}

release_status release(lease& held) {
    return held.async_release(asio::use_future).get();
}

bool becomes(const client& locks, std::size_t node, node_state wanted) {
    return wait_until([&] { return locks.health().at(node).state == wanted; });
}

} // namespace redlock::integration
