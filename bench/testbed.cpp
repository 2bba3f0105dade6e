#include "testbed.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::bench {

testbed::testbed(const local_servers& servers, const network& between) {
    for (const support::secured_server& each : servers.all)
        servers_.push_back(&each.server());
    if (between.freezes_last_node)
        frozen_ = &servers.all.back().server();
    if (between.transport != transport::tcp) {
        const bool tls = between.transport == transport::tls;
        options.tls.ca_file = tls ? servers.files.authority : "";
        for (const support::secured_server& each : servers.all)
            options.nodes.push_back(tls ? each.tls_address() : each.unix_address());
        return;
    }
    std::vector<delayed_route> routes;
    for (const support::secured_server& each : servers.all) {
        ports.push_back(each.server().port());
        routes.push_back({ports.back(), between.round_trip});
    }
    routes.back().round_trip = between.last_nodes_round_trip.value_or(between.round_trip);
    if (routes.back().round_trip != interval{})
        ports = proxy_.emplace(routes).ports();

    for (const std::uint16_t port : ports)
        options.nodes.push_back(fmt::format("127.0.0.1:{}", port));
}

testbed::testbed(support::deployment::kind kind, bool restart_guard)
    : own_{std::in_place,
           support::deployment::layout{
               .kind = kind, .replicas = kind == support::deployment::kind::cluster ? 1U : 2U}} {
    options = {.nodes = {own_->address()}, .restart_guard = restart_guard};
    ports = {own_->servers.front().port()};
    for (const support::redis_server& each : own_->servers)
        servers_.push_back(&each);
}

std::vector<double> testbed::work_of_shards() const {
    std::vector<double> counts;
    while (own_ && is_cluster() && counts.size() != 3)
        counts.push_back(std::stod(own_->servers[counts.size()].info("total_commands_processed")));
    return counts;
}

interval cpu_of(const support::redis_server& server) {
    return interval{std::stod(server.info("used_cpu_sys")) +
                    std::stod(server.info("used_cpu_user"))};
}

interval testbed::cpu_of_nodes() const {
    interval total{};
    for (const support::redis_server* each : servers_)
        total += cpu_of(*each);
    return total;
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
