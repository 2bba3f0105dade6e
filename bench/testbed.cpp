#include "testbed.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::bench {

testbed::testbed(const support::redis_cluster& servers, const network& between) {
    std::vector<delayed_route> routes;
    for (std::size_t node = 0; node != between.nodes; ++node) {
        ports.push_back(servers[node].port());
        routes.push_back({ports.back(), between.round_trip});
    }
    routes.back().round_trip = between.last_nodes_round_trip.value_or(between.round_trip);
    if (routes.back().round_trip != interval{})
        ports = proxy_.emplace(routes).ports();
    if (between.freezes_last_node)
        frozen_ = &servers[between.nodes - 1];
    for (const std::uint16_t port : ports)
        options.nodes.push_back(fmt::format("127.0.0.1:{}", port));
}

void testbed::begin_round() const {
    if (frozen_ != nullptr)
        frozen_->freeze();
}

void testbed::end_round() const {
    if (frozen_ != nullptr)
        frozen_->thaw();
}

} // namespace redlock::bench
