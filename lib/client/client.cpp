#include <redlock/client.hpp>

#include "client/address.hpp"
#include "client/submit.hpp"
#include "core/base/settings.hpp"
#include "net/backend.hpp"
#include "net/driver.hpp"
#include "wire/lock_value.hpp"

#include <spdlog/spdlog.h>

#include <map>

namespace redlock {
namespace {

std::shared_ptr<spdlog::logger> logger_for(const client_options& options) {
    if (options.logger)
        return options.logger;
    // There is no default after spdlog::drop_all(). A logger without sinks writes nothing.
    const std::shared_ptr<spdlog::logger> standard = spdlog::default_logger();
    return standard ? standard : std::make_shared<spdlog::logger>("redlock");
}

/// One for each pair of a number of nodes and a `max_ttl`.
std::vector<terms_in_use> terms_of(const std::vector<wire::client_terms>& clients) {
    std::map<std::pair<std::size_t, std::chrono::milliseconds>, terms_in_use> kinds;
    for (const auto& [nodes, max_ttl, hold, who] : clients) {
        terms_in_use& kind =
            kinds.try_emplace({nodes, max_ttl}, terms_in_use{nodes, max_ttl}).first->second;
        if (!kind.client && !who.empty())
            kind.client = wire::read_value(who);
    }
    std::vector<terms_in_use> all;
    all.reserve(kinds.size());
    for (auto& kind : kinds)
        all.push_back(std::move(kind.second));
    return all;
}

template <class List>
List found_in(core::outcome& result) {
    return result.found.has_value() ? std::any_cast<List>(std::move(result.found)) : List{};
}

} // namespace

namespace detail {

void start_acquire(const caller& from, waiter awaiting, std::string name, saved_options options,
                   bool wait) {
    submit(from, core::acquire_command{std::move(name), std::move(options), wait},
           std::move(awaiting));
}

void start_acquire_all(const caller& from, waiter awaiting, name_list names, saved_options options,
                       bool wait) {
    submit(from, core::acquire_all_command{std::move(names.names), std::move(options), wait},
           std::move(awaiting));
}

void start_adopt(const caller& from, waiter awaiting, std::string exported, saved_options options) {
    submit(from, core::adopt_command{std::move(exported), std::move(options)}, std::move(awaiting),
           irreversible);
}

void start_inspect(const caller& from, waiter awaiting, std::string name) {
    submit(from, core::inspect_command{std::move(name)}, std::move(awaiting));
}

void start_observe(const caller& from, waiter awaiting, std::string name, const report& known) {
    core::observe_command request{std::move(name), std::nullopt};
    if (!known.nodes.empty())
        request.known_value = known.holder ? known.holder->value : "";
    submit(from, std::move(request), std::move(awaiting));
}

void start_list(const caller& from, waiter awaiting, std::string pattern) {
    submit(from, core::list_command{std::move(pattern)}, std::move(awaiting));
}

void start_waiters(const caller& from, waiter awaiting, std::string name) {
    submit(from, core::waiters_command{std::move(name)}, std::move(awaiting));
}

void start_history(const caller& from, waiter awaiting, std::string name) {
    submit(from, core::history_command{std::move(name)}, std::move(awaiting));
}

void start_repair(const caller& from, waiter awaiting) {
    submit(from, core::repair_command{}, std::move(awaiting));
}

void start_break(const caller& from, waiter awaiting, std::string name, break_options options) {
    submit(from, core::break_command{std::move(name), options}, std::move(awaiting), irreversible);
}

void start_wait_ready(const caller& from, waiter awaiting, std::optional<interval> timeout) {
    submit(from, core::wait_ready_command{timeout}, std::move(awaiting));
}

void start_drain(const caller& from, waiter awaiting, std::optional<interval> timeout) {
    submit(from, core::drain_command{timeout}, std::move(awaiting), irreversible);
}

void start_close(const caller& from, waiter awaiting) {
    submit(from, core::close_command{}, std::move(awaiting), irreversible);
}

template <>
report take<report>(core::outcome& result, caller& /*from*/) {
    return result.report ? *result.report : report{.code = result.code};
}

template <>
std::vector<std::string> take<std::vector<std::string>>(core::outcome& result, caller& /*from*/) {
    return std::move(result.names);
}

template <>
std::vector<holder> take<std::vector<holder>>(core::outcome& result, caller& /*from*/) {
    return found_in<std::vector<holder>>(result);
}

template <>
std::vector<past_run> take<std::vector<past_run>>(core::outcome& result, caller& /*from*/) {
    return found_in<std::vector<past_run>>(result);
}

} // namespace detail

client::client(const executor_type& executor, const client_options& options)
    : self_{net::start_driver(executor, {options, detail::parse_addresses(options.nodes)}, options,
                              logger_for(options))} {}

client& client::operator=(client&& other) noexcept {
    client replaced{std::move(other)};
    std::swap(self_, replaced.self_);
    return *this;
}

client::~client() { // NOLINT(bugprone-exception-escape): only for lack of memory.
    detail::submit(self_, core::close_command{});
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
    std::vector<node_health> nodes = health();
    statistics all = self_.backend ? self_.backend->meter.read() : statistics{};
    all.nodes = std::move(nodes);
    return all;
}

std::vector<node_health> client::health() const {
    std::vector<node_health> nodes;
    if (!self_.backend)
        return nodes;
    self_.backend->inbox.home().refuse_if_inherited();
    const std::scoped_lock guard{self_.backend->statuses_mutex};
    for (const core::node_status& status : self_.backend->statuses) {
        nodes.push_back({.address = status.address,
                         .state = status.state,
                         .detail = status.detail,
                         .round_trip = status.server.round_trip,
                         .version = status.server.version,
                         .role = status.server.role,
                         .clock_offset = status.server.clock_offset,
                         .terms = terms_of(status.terms),
                         .failover = status.failover});
        if (status.partitions.any())
            nodes.back().failover.share =
                static_cast<double>(status.partitions.count()) / wire::partitions;
        if (status.state == node_state::recovering)
            nodes.back().recovery_left =
                core::time_left(self_.backend->steady_now(), status.votes_from);
    }
    return nodes;
}

} // namespace redlock
