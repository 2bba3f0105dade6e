#include "sim/client.hpp"

#include <algorithm>
#include <random>
#include <stdexcept>
#include <utility>

namespace redlock::sim {
namespace {

std::vector<core::node_address> addresses(const std::vector<std::size_t>& servers) {
    std::vector<core::node_address> all;
    all.reserve(servers.size());
    for (const std::size_t server : servers)
        all.push_back(address_of(server));
    return all;
}

core::lease_id id_of(const call& lease) {
    return lease->lease ? lease->lease->id() : core::lease_id{};
}

} // namespace

core::node_address address_of(std::size_t server) {
    return {.host = "n" + std::to_string(server + 1), .port = 6379};
}

client::client(const time& now, const client_options& options,
               const std::vector<std::size_t>& servers, std::vector<core::node_address> listed,
               std::uint64_t number, drifting_clock clock)
    : routes(servers.size()),
      now_{&now},
      routed_{addresses(servers)},
      clock_{clock},
      ip_{"192.0.2." + std::to_string(number % 256)},
      engine_{
          {options, std::move(listed)}, {"host", 1, {std::mt19937_64{number}(), 0}}, reading()} {
    for (std::size_t node = 0; node != servers.size(); ++node)
        routes[node].server = servers[node];
}

route& client::route_of(std::size_t link) {
    const auto found =
        std::ranges::find(routed_, engine_.address(link).host, &core::node_address::host);
    return found != routed_.end() ? routes.at(static_cast<std::size_t>(found - routed_.begin()))
                                  : nowhere_;
}

core::instant client::reading() const {
    const time steady = clock_.read(*now_);
    return {core::time_point{steady},
            std::chrono::system_clock::time_point{wall_origin + *now_ + wall_step}};
}

call client::submit(core::command request) {
    auto record = std::make_shared<call_record>();
    record->call = ++last_call_;
    record->started_at = *now_;
    pending_.emplace(record->call, record);
    inbox_.emplace_back(record->call, std::move(request));
    return record;
}

call client::ask(std::string_view name, const acquire_options& options, bool wait) {
    call made = submit(core::acquire_command{std::string{name}, options, wait});
    made->options = options;
    return made;
}

call client::acquire(std::string_view name, const acquire_options& options) {
    return ask(name, options, true);
}

call client::try_acquire(std::string_view name, const acquire_options& options) {
    return ask(name, options, false);
}

call client::acquire_all(std::vector<std::string> names, const acquire_options& options,
                         bool wait) {
    return submit(core::acquire_all_command{std::move(names), options, wait});
}

call client::extend(const call& lease, std::optional<interval> ttl) {
    return submit(core::extend_command{id_of(lease), ttl});
}

call client::wait_lost(const call& lease) {
    return submit(core::wait_lost_command{id_of(lease)});
}

call client::release(const call& lease) {
    if (lease->lease)
        lease->lease->give_up();
    return submit(core::release_command{id_of(lease)});
}

call client::transfer(const call& lease, key_kind successor, std::optional<interval> lifetime) {
    lease->lease->give_up();
    return submit(core::transfer_command{id_of(lease), successor, lifetime});
}

call client::adopt(std::string_view exported, const acquire_options& options) {
    return submit(core::adopt_command{std::string{exported}, options});
}

void client::cancel(const call& pending, const call& lease) {
    inbox_.emplace_back(
        core::no_call,
        core::cancel_command{pending->call, lease ? id_of(lease).holding : core::no_call});
}

time client::remaining(const call& lease) const {
    return lease->lease ? lease->lease->remaining(reading().steady) : time{};
}

time client::next_wake() const {
    if (paused)
        return forever;
    if (!inbox_.empty())
        return *now_;
    const core::time_point deadline = engine_.deadline();
    return deadline == core::never ? forever : clock_.when(deadline.time_since_epoch());
}

void client::wake() {
    step([&](core::engine& engine) {
        if (inbox_.empty())
            engine.expire();
        for (auto& [id, request] : std::exchange(inbox_, {}))
            engine.submit(id, std::move(request));
    });
}

void client::step(const std::function<void(core::engine&)>& input) {
    engine_.set_time(reading());
    input(engine_);
    engine_.flush();
    engine_.endings().clear();
    if (const std::optional<tick_counts> ticks = engine_.take_ticks())
        meter.count(*ticks);
    for (core::log_line& line : std::exchange(engine_.log(), {}))
        log.push_back(std::move(line));
    for (core::outcome& result : std::exchange(engine_.outcomes(), {})) {
        const auto entry = pending_.extract(result.call);
        if (entry.empty())
            throw std::logic_error{"a call completed twice"};
        call_record& record = *entry.mapped();
        static_cast<core::outcome&>(record) = std::move(result);
        record.completed_at = *now_;
        if (audit != nullptr && record.lease)
            audit->on_lease(entry.mapped());
        if (const auto then = std::exchange(record.then, nullptr))
            then(record);
    }
    if (audit != nullptr)
        audit->on_step();
    if (after_step)
        after_step();
}

} // namespace redlock::sim
