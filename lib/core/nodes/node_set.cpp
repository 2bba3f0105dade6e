#include "core/nodes/node_set.hpp"

#include "core/base/validity.hpp"
#include "core/nodes/diagnosis.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {

node_set::node_set(const surroundings& shared, std::span<const node_address> listed,
                   std::optional<std::size_t> partition)
    : env_{&shared.env},
      links_{&shared.links},
      heard_{&shared.heard},
      partition_{partition},
      keys_{env_->settings.key_prefix, env_->settings.group, partition},
      terms_{*env_, nodes_, listed.size()},
      batch_{keys_} {
    nodes_.reserve(listed.size());
    for (const node_address& each : listed) {
        links_->push_back(
            &nodes_.emplace_back(node::context{*env_, nodes_, terms_, keys_}, nodes_.size(), each));
        statuses_.push_back({.address = nodes_.back().label()});
    }
}

void node_set::withdraw_terms() {
    for (node& each : nodes_)
        each.withdraw_terms();
}

bool node_set::is_starting() const {
    return terms_.is_starting() && !outage_of(*this);
}

std::int64_t node_set::clock() const {
    per_node<std::int64_t> clocks;
    for (const node& each : nodes_) {
        if (const std::optional<std::int64_t> reading = each.clock())
            clocks.push_back(*reading);
    }
    return core::voters{clocks.size()}.completing(clocks).value_or(0);
}

/// A node votes only once `max_ttl` has passed since any grant that it may not know of.
bool node_set::remembers(std::size_t index, std::chrono::sys_seconds since) const {
    const node& asked = nodes_[index];
    const std::optional<std::int64_t> reading = asked.clock();
    if (!reading || asked.votes_from() == never)
        return false;
    const settings& given = env_->settings;
    // The reading is older than it seems by up to a round trip.
    const duration age =
        std::chrono::microseconds{*reading} - since.time_since_epoch() + asked.server().round_trip;
    const duration margin = recovery_time(std::max(age, duration{}), given.drift_factor);
    return asked.votes_from() <=
           env_->now.steady - margin + recovery_time(given.max_ttl, given.drift_factor);
}

void node_set::subscribe() {
    if (!subscribers_.empty())
        return;
    channel_ = keys_.notices + wire::to_text(env_->random.next_id());
    subscribing_until_ = env_->now.steady + env_->settings.patience();
    subscribers_.reserve(size());
    for (std::size_t index = 0; index != size(); ++index)
        links_->push_back(
            &subscribers_.emplace_back(*env_, nodes_[index], index, channel_, *heard_));
}

bool node_set::hears_notices() const noexcept {
    const auto subscribed = [](const subscriber& each) { return each.since() != never; };
    return voters().is_quorum(
        static_cast<std::size_t>(std::ranges::count_if(subscribers_, subscribed)));
}

bool node_set::has_subscribed_after(time_point time) const noexcept {
    return std::ranges::any_of(subscribers_, [&](const subscriber& each) {
        return each.since() != never && each.since() > time;
    });
}

round_ptr node_set::start(std::shared_ptr<claim> subject, wire::request asked) {
    round_ptr started{new round{std::move(subject), std::move(asked), env_->now.steady, size()}};
    for (node& each : nodes_)
        each.push(started);
    return started;
}

round_ptr node_set::start_on(std::size_t index, std::shared_ptr<claim> subject,
                             wire::request asked) {
    round_ptr started{new round{std::move(subject), std::move(asked), env_->now.steady, size()}};
    nodes_[index].push(started);
    return started;
}

round_ptr node_set::start(std::string key, wire::request asked) {
    return start(std::make_shared<claim>(claim{std::move(key)}), std::move(asked));
}

round_ptr node_set::inspect(std::string key) {
    return start(std::move(key), ask::inspect{});
}

round_ptr node_set::recall(std::string key, const holder& seen) {
    return start(std::make_shared<claim>(claim{std::move(key), seen.value}), ask::recall{});
}

round_ptr node_set::withdraw(const std::shared_ptr<claim>& given_up) {
    given_up->withdrawn = true;
    return start(given_up, ask::release{});
}

void node_set::flush() {
    const std::size_t limit = backlog_limit();
    for (bool active = true; active;) {
        active = false;
        for (node& each : nodes_)
            active = each.flush(batch_, limit) || active;
    }
    batch_.clear();
    for (subscriber& each : subscribers_)
        each.update();
}

/// Nothing waits for a straggler, so without a limit its backlog would grow for ever. The limit
/// follows the slowest node that a quorum needs, so a burst that all nodes share is not cut short.
std::size_t node_set::backlog_limit() const {
    constexpr std::size_t allowed_lag = 4096;
    if (std::ranges::all_of(nodes_, [](const node& each) { return each.backlog() < allowed_lag; }))
        return allowed_lag;
    per_node<std::size_t> backlogs;
    for (const node& each : nodes_) {
        if (each.state() == node_state::voting)
            backlogs.push_back(each.backlog());
    }
    const std::size_t most = env_->settings.max_operations;
    const std::size_t pace =
        std::min(most, voters().completing(backlogs, std::less{}).value_or(most));
    return std::max(pace, pace + allowed_lag); // The sum wraps if max_operations is the largest.
}

bool node_set::update_statuses() {
    bool changed = false;
    for (std::size_t index = 0; index != size(); ++index) {
        const node& each = nodes_[index];
        node_status& known = statuses_[index];
        const time_point subscribed_since =
            subscribers_.empty() ? never : subscribers_[index].since();
        const node_state state = each.state();
        const time_point votes_from = each.votes_from();
        if (state == known.state && known.partitions.any() == partition_.has_value() &&
            each.link().connection() == known.connection && votes_from == known.votes_from &&
            each.server().round_trip == known.server.round_trip &&
            each.server().clock_offset == known.server.clock_offset &&
            subscribed_since == known.subscribed_since)
            continue;
        known = {
            each.label(),  state,           each.detail(), votes_from, each.link().connection(),
            each.server(), subscribed_since};
        const auto clients = terms_.terms_on(index).clients();
        known.terms.assign(clients.begin(), clients.end());
        if (partition_)
            known.partitions.set(*partition_);
        known.failover = each.witnesses().health();
        if (known.failover.kind != witness_kind::none) {
            known.failover.master = each.address().host.empty() ? "" : each.address().label();
            known.failover.pause = std::chrono::ceil<milliseconds>(terms_.failover_pause(index));
        }
        changed = true;
    }
    return changed;
}

time_point node_set::deadline() const noexcept {
    time_point next = terms_.deadline();
    for (const node& each : nodes_)
        next = std::min(next, each.deadline());
    for (const subscriber& each : subscribers_)
        next = std::min(next, each.deadline());
    return next;
}

void node_set::on_deadline() {
    for (node& each : nodes_)
        each.on_deadline();
    for (subscriber& each : subscribers_)
        each.on_deadline();
}

void node_set::shut_down() {
    for (node& each : nodes_)
        each.shut_down();
}

} // namespace redlock::core
