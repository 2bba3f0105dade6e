#include "core/cluster.hpp"

#include <boost/container/static_vector.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {

cluster::cluster(environment& world)
    : world_{&world}, statuses_(world.settings.nodes.size()), batch_{world.settings} {
    for (std::size_t index = 0; index != statuses_.size(); ++index)
        nodes_.emplace_back(world, nodes_, index);
}

void cluster::listen() {
    if (!listeners_.empty())
        return;
    world_->channel = fmt::format("{}{}notices:{}", world_->settings.key_prefix,
                                  wire::reserved_prefix, wire::to_text(world_->random.next_id()));
    for (std::size_t index = 0; index != size(); ++index)
        listeners_.emplace_back(*world_, nodes_[index], index);
}

bool cluster::hears_notices() const noexcept {
    const auto subscribed = [](const listener& each) { return each.since() != never; };
    return std::cmp_greater_equal(std::ranges::count_if(listeners_, subscribed), quorum(size()));
}

round_ptr cluster::start(request asked) {
    round_ptr started{new round{std::move(asked), world_->now.steady, size()}};
    for (node& each : nodes_)
        each.push(started);
    return started;
}

round_ptr cluster::start_on(std::size_t index, request asked) {
    round_ptr started{new round{std::move(asked), world_->now.steady, size()}};
    nodes_[index].push(started);
    return started;
}

round_ptr cluster::withdraw(const std::shared_ptr<claim>& given_up) {
    given_up->withdrawn = true;
    return start({action::release, given_up});
}

void cluster::flush() {
    const std::size_t limit = backlog_limit();
    for (bool active = true; active;) {
        active = false;
        for (node& each : nodes_)
            active = each.flush(batch_, limit) || active;
    }
    batch_.clear();
    for (listener& each : listeners_)
        each.update();
}

/// Nothing waits for a straggler, so without a limit its backlog would grow for ever. The limit
/// follows the slowest node that a quorum needs, so a burst that all nodes share is not cut short.
std::size_t cluster::backlog_limit() const {
    constexpr std::size_t allowed_lag = 4096;
    if (std::ranges::all_of(nodes_, [](const node& each) { return each.backlog() < allowed_lag; }))
        return allowed_lag;
    boost::container::static_vector<std::size_t, max_nodes> backlogs;
    for (const node& each : nodes_) {
        if (each.state() == node_state::voting)
            backlogs.push_back(each.backlog());
    }
    std::size_t pace = world_->settings.max_operations;
    if (backlogs.size() >= quorum(size())) {
        const auto needed = backlogs.begin() + static_cast<std::ptrdiff_t>(quorum(size()) - 1);
        std::nth_element(backlogs.begin(), needed, backlogs.end());
        pace = std::min(pace, *needed);
    }
    return std::max(pace, pace + allowed_lag); // The sum wraps if max_operations is the largest.
}

bool cluster::announce() {
    bool changed = false;
    for (std::size_t index = 0; index != size(); ++index) {
        const node& each = nodes_[index];
        node_status& known = statuses_[index];
        const time_point listening_since = listeners_.empty() ? never : listeners_[index].since();
        const node_state state = each.state();
        const time_point votes_from = each.trust().votes_from();
        if (state == known.state && each.connection() == known.connection &&
            votes_from == known.votes_from && each.server().round_trip == known.server.round_trip &&
            listening_since == known.listening_since)
            continue;
        const node_state before = known.state;
        known = {state,         each.detail(),  votes_from, each.connection(),
                 each.server(), listening_since};
        if (state != before)
            log_change(index, before);
        changed = true;
    }
    return changed;
}

void cluster::log_change(std::size_t index, node_state before) {
    using enum notice::severity;
    const node_status& status = statuses_[index];
    std::string text = fmt::format("node {} is {}", world_->settings.nodes[index].label(),
                                   to_string(status.state));
    if (status.state == node_state::recovering) {
        text +=
            fmt::format(" for {:.1f} s", interval{status.votes_from - world_->now.steady}.count());
    }
    if (!status.detail.empty())
        text += ": " + status.detail;

    notice::severity level = warning;
    if (status.state == node_state::connecting)
        level = debug;
    else if (status.state == node_state::voting)
        level = before == node_state::connecting ? debug : info;
    world_->notices.push_back({level, std::move(text)});
}

time_point cluster::deadline() const noexcept {
    time_point next = never;
    for (const node& each : nodes_) {
        next = std::min(next, each.deadline());
        if (each.state() == node_state::recovering)
            next = std::min(next, each.trust().votes_from());
    }
    for (const listener& each : listeners_)
        next = std::min(next, each.deadline());
    return next;
}

void cluster::on_deadline() {
    for (node& each : nodes_)
        each.on_deadline();
    for (listener& each : listeners_)
        each.on_deadline();
}

} // namespace redlock::core
