#include "simulator/auditor.hpp"

#include "core/locks/tenure.hpp"
#include "wire/keys.hpp"
#include "wire/lock_value.hpp"
#include "wire/recall.hpp"
#include "wire/scripts.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

/// Several round trips in a run without faults.
constexpr time time_to_hear = 10ms;

/// Until when a key keeps others from a value's lock. A tombstone does so in the value's place.
time protects_until(const fake_server::entry& key, const drifting_clock& clock,
                    std::string_view value) {
    std::chrono::milliseconds expiry = key.expires_at;
    if (const auto reader = key.scores.find(std::string{value}); reader != key.scores.end())
        expiry = std::min(expiry, std::chrono::milliseconds{reader->second});
    else if (!key.text || (key.text != value && wire::kind_of(*key.text) != key_kind::tombstone))
        return time::min();
    return clock.when(expiry + 1ms);
}

} // namespace

auditor::auditor(world& all, checker::history& record, bool checks_order)
    : all_{&all}, record_{&record}, checks_order_{checks_order}, nodes_(all.nodes.size()) {
    for (std::size_t node = 0; node != nodes_.size(); ++node)
        all.nodes[node].intercept = [this, node](const words& sent) { return serve(node, sent); };
}

void auditor::watch(client& who, const client_options& options) {
    who.audit = &processes_.emplace_back(*this, who, std::chrono::round<time>(options.max_ttl));
}

void auditor::complain(std::string_view what) {
    if (record_->complaints.empty())
        record_->complaints.push_back(
            fmt::format("{}, at {:.6f} s", what, checker::seconds(all_->now())));
}

void auditor::note_forgetting(std::size_t node) {
    server& real = all_->nodes[node];
    node_memory& memory = nodes_[node];
    for (const auto& [key, entry] : real.redis().keys()) {
        if (key.find(wire::reserved_prefix) == std::string::npos)
            memory.lost.push_back({key, entry, real.clock, memory.forgot_at, all_->now()});
    }
    memory.forgot_at = all_->now();
}

void auditor::note_drain(const client& who) {
    for (process& each : processes_) {
        if (&each.who() == &who)
            each.note_drain();
    }
}

void auditor::note_break(const call& pending) {
    pending->then = [this](const call_record& ended) {
        if (!ended.code && ended.report->holder)
            grants_[ended.report->holder.value().value].broken_at = all_->now();
    };
}

resp::reply auditor::serve(std::size_t node, const words& command) {
    server& real = all_->nodes[node];
    if (command[0] == "SET" && command[2].starts_with(wire::format_tag) &&
        !nodes_[node].values_set.insert(command[2]).second)
        complain("two attempts had the same value");

    const wire::script& renew = wire::scripts::renew;
    if (command.size() < 4 || (command[1] != renew.digest && command[1] != renew.text))
        return real.redis().execute(command);
    const bool existed = real.redis().find(command[3]) != nullptr;
    resp::reply answer = real.redis().execute(command);
    if (!existed && real.redis().find(command[3]) != nullptr)
        complain("a renewal brought back a key that had gone");
    return answer;
}

bool auditor::backs(std::size_t node, const core::lease_state& lease, time until,
                    time max_ttl) const {
    server& real = all_->nodes[node];
    const node_memory& memory = nodes_[node];
    if (const fake_server::entry* key = real.redis().find(std::string{lease.key()});
        key != nullptr && memory.forgot_at <= all_->now() - max_ttl &&
        protects_until(*key, real.clock, lease.value()) >= until)
        return true;
    return std::ranges::any_of(memory.lost, [&](const node_memory::lost_lock& each) {
        return each.key == lease.key() && each.granted_after <= each.lost_at - max_ttl &&
               protects_until(each.entry, each.clock, lease.value()) >= until;
    });
}

void auditor::process::expect(bool holds, std::string_view otherwise) const {
    if (!holds)
        owner_->complain(fmt::format("{} {}", who_->ip(), otherwise));
}

bool auditor::process::is_quorum(const std::function<bool(std::size_t node)>& agrees) const {
    return 2 * std::ranges::count_if(who_->routes, agrees, &route::server) >
           std::ssize(who_->routes);
}

void auditor::process::on_bytes(std::string_view bytes) {
    constexpr std::string_view recall = ":in-use:";
    for (std::size_t at = 0; (at = bytes.find(recall)) != std::string_view::npos;) {
        bytes.remove_prefix(at + recall.size());
        recalled_ids_.emplace(bytes.substr(0, bytes.find('\r')));
    }
}

void auditor::process::on_step() {
    std::erase_if(leases_, [&](const auto& each) {
        const call& held = each.first;
        if (held->options && held->lease->loss())
            owner_->grants_[std::string{held->lease->value()}].is_lost = true;
        return !who_->valid(held);
    });
    for (std::pair<call, time>& each : leases_) {
        const time earlier = std::exchange(each.second, who_->valid_until(each.first));
        expect(earlier >= owner_->all_->now(), "has a lease that became valid again");
        expect(is_quorum([&](std::size_t node) {
                   return owner_->backs(node, *each.first->lease, each.second, max_ttl_);
               }),
               "has a lease that no quorum of trusted nodes backs to its end");
    }
}

void auditor::process::on_lease(const call& granted) {
    leases_.emplace_back(granted, forever);
    const core::lease_state& lease = *granted->lease;
    if (lease.fence() != 0)
        check_fence(lease);
    if (!granted->options)
        return;
    const acquire_options& asked = *granted->options;
    const holder shown = wire::read_value(lease.value());
    expect(shown.task == std::string_view{asked.task} && asked.fence == (lease.fence() != 0) &&
               asked.shared == (shown.kind == key_kind::shared),
           "got a lease on other terms than it asked for");
    expect(!is_draining_, "got a lease while it was draining");

    grant& earlier = owner_->grants_[std::string{lease.value()}];
    if (asked.shared && owner_->checks_order_)
        check_order(granted);
    if (earlier.first_at == forever) {
        earlier.first_at = owner_->all_->now();
        check_votes(lease, asked);
    } else if (!asked.shared) {
        check_turn(granted, asked, earlier);
    }
}

/// Only for a lease that cannot have had a later round, after which its first votes may be stale.
void auditor::process::check_votes(const core::lease_state& lease, const acquire_options& asked) {
    if (asked.fence || asked.slots || !asked.auto_renew || asked.linger != interval{})
        return;
    for (std::size_t node = 0; node != lease.votes().size(); ++node) {
        expect(lease.votes()[node] != answer::granted ||
                   owner_->backs(who_->routes[node].server, lease, owner_->all_->now(), max_ttl_),
               "counted the vote of a node that lacks its key, or that it must not trust");
    }
}

void auditor::process::check_turn(const call& granted, const acquire_options& asked,
                                  const grant& earlier) {
    const time now = owner_->all_->now();
    expect(!earlier.is_lost, "got a turn on a lease that was lost");
    const interval ttl = asked.ttl.value_or(max_ttl_);
    const auto loss = granted->lease->loss();
    const bool is_closed_in_same_step = loss && loss->detail == "its client was closed";
    expect(is_closed_in_same_step ||
               who_->remaining(granted) + 1ms >= std::min<interval>(ttl, 2s) / 3,
           "got a turn with too little validity");
    // A client that had not yet subscribed learns of a break only when it renews.
    const bool was_told = owner_->checks_order_ && started_at_ + time_to_hear <= earlier.broken_at;
    expect(!was_told || now - time_to_hear <= earlier.broken_at,
           "got a turn after the lock was broken");
    if (asked.linger != interval{} && !recalled_ids_.contains(wire::id_of(granted->lease->value())))
        return;
    expect(granted->started_at <= earlier.first_at, "got a turn though it came after the grant");
    expect(who_->clock().read(now) - who_->clock().read(earlier.first_at) <=
               core::tenure::longest_turns,
           "got a turn after the tenure was over");
}

void auditor::process::check_fence(const core::lease_state& lease) {
    const words read{"HGET", "__redlock__:fences",
                     std::to_string(wire::fence_counter(lease.key()))};
    expect(is_quorum([&](std::size_t node) {
               const resp::reply counter = owner_->all_->nodes[node].redis().execute(read);
               return owner_->nodes_[node].forgot_at != time::min() ||
                      std::stoull('0' + counter.text) >= lease.fence();
           }),
           "has a fence that no quorum has recorded");

    // A fault may have set the clocks back since a counter was raised.
    const time allowed = owner_->checks_order_ ? (max_ttl_ / 100) + 1ms : time{1min};
    expect(std::ranges::any_of(owner_->all_->nodes,
                               [&](const server& node) {
                                   return std::chrono::microseconds{lease.fence()} <
                                          node.clock.read(owner_->all_->now()) + allowed;
                               }),
           "has a fence that is far ahead of the nodes' clocks");
}

/// A writer's ticket is the time at which it joined the queues.
void auditor::process::check_order(const call& granted) {
    const std::string queue = fmt::format("{}{}", granted->lease->key(), wire::queue_suffix);
    const auto came_before = [&](const auto& waiter) {
        const time ticket = std::chrono::microseconds{waiter.second};
        return wire::kind_of(waiter.first) == key_kind::lease && ticket != time{} &&
               ticket + time_to_hear < wall_origin + granted->started_at;
    };
    expect(!std::ranges::all_of(owner_->all_->nodes,
                                [&](server& node) {
                                    const fake_server::entry* found = node.redis().find(queue);
                                    return found != nullptr &&
                                           std::ranges::any_of(found->scores, came_before);
                                }),
           "got a shared lease ahead of a writer that was waiting");
}

} // namespace redlock::sim
