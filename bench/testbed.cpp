#include "testbed.hpp"

#include "support/fault_proxy.hpp"

#include <spdlog/fmt/fmt.h>

#include <iostream>

#include <unistd.h>

namespace redlock::bench {

testbed::testbed(const support::redis_cluster& servers, const network& between) {
    for (std::size_t node = 0; node != between.nodes; ++node) {
        const bool is_last = node + 1 == between.nodes;
        const interval delay = is_last ? between.last_nodes_round_trip.value_or(between.round_trip) : between.round_trip;
        std::uint16_t port = servers[node].port();
        if (delay != interval{}) {
            const support::words command{"/proc/self/exe", fmt::format("--proxy-for={}", port), fmt::format("--round-trip={:f}s", delay.count())};
            proxies_.push_back(std::make_unique<support::process>(command, support::process::output::captured));
            port = static_cast<std::uint16_t>(std::stoi(proxies_.back()->read_line().value_or("")));
        }
        if (is_last && between.freezes_last_node)
            frozen_ = &servers[node];
        ports.push_back(port);
        options.nodes.push_back(fmt::format("127.0.0.1:{}", port));
    }
}

void testbed::begin_round() const {
    if (frozen_ != nullptr)
        frozen_->freeze();
}

void testbed::end_round() const {
    if (frozen_ != nullptr)
        frozen_->thaw();
}

void serve_as_proxy(std::uint16_t server_port, interval round_trip) {
    support::fault_proxy proxy{server_port};
    const auto each_way = std::chrono::round<std::chrono::microseconds>(round_trip / 2);
    proxy.delay_requests(each_way);
    proxy.delay_replies(each_way);
    std::cout << proxy.port() << '\n' << std::flush;
    for (;;)
        ::pause();
}

} // namespace redlock::bench
