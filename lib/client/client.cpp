#include <redlock/client.hpp>

#include "client/address.hpp"
#include "core/settings.hpp"
#include "net/backend.hpp"
#include "net/driver.hpp"
#include "net/system.hpp"

#include <spdlog/spdlog.h>

namespace redlock {
namespace {

std::shared_ptr<spdlog::logger> logger_for(const client_options& options) {
    if (options.logger)
        return options.logger;
    // There is no default after spdlog::drop_all(). A logger without sinks writes nothing.
    const std::shared_ptr<spdlog::logger> standard = spdlog::default_logger();
    return standard ? standard : std::make_shared<spdlog::logger>("redlock");
}

} // namespace

client::client(const executor_type& executor, const client_options& options)
    : self_{net::start_driver(executor, {options, detail::parse_addresses(options.nodes)}, options,
                              logger_for(options))} {}

client& client::operator=(client&& other) noexcept {
    client replaced{std::move(other)};
    std::swap(self_, replaced.self_);
    return *this;
}

client::~client() {
    detail::submit(self_, detail::no_call, detail::close_command{}, nullptr);
}

client::executor_type client::get_executor() const {
    return detail::executor_of(self_);
}

interval client::max_ttl() const noexcept {
    return self_.backend ? self_.backend->max_ttl : interval{};
}

std::shared_ptr<spdlog::logger> client::logger() const {
    return self_.backend ? self_.backend->logger : logger_for({});
}

statistics client::stats() const {
    statistics all = self_.backend ? self_.backend->meter.read() : statistics{};
    all.nodes = health();
    return all;
}

std::vector<node_health> client::health() const {
    std::vector<node_health> nodes;
    if (!self_.backend)
        return nodes;
    const std::scoped_lock guard{self_.backend->statuses_mutex};
    for (const core::node_status& status : self_.backend->statuses) {
        nodes.push_back({.address = self_.backend->addresses[nodes.size()],
                         .state = status.state,
                         .detail = status.detail,
                         .round_trip = status.server.round_trip,
                         .version = status.server.version,
                         .role = status.server.role});
        if (status.state == node_state::recovering)
            nodes.back().recovery_left = core::time_left(net::steady_now(), status.votes_from);
    }
    return nodes;
}

} // namespace redlock
