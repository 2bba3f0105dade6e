#include "sim/world.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace redlock::sim {
namespace {

world::node_list first(std::size_t count) {
    world::node_list all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
}

} // namespace

world::world(std::size_t node_count) {
    for (std::size_t node = 0; node != node_count; ++node) {
        nodes.emplace_back(now_, node + 1).redis().publish =
            [this, node](const std::string& channel, const std::string& message) {
                return std::ranges::count_if(connections_, [&](const auto& each) {
                    return each->leads_to(nodes[node]) && each->hear(channel, message);
                });
            };
    }
}

client& world::add_client(const client_options& options, node_list listed, drifting_clock clock) {
    if (listed.empty())
        listed = first(nodes.size());
    std::vector<core::node_address> addresses;
    for (const std::size_t server : listed)
        addresses.emplace_back(address_of(server)).replicas = declared_replicas;
    return clients_.emplace_back(now_, options, listed, std::move(addresses), clients_.size() + 1,
                                 clock);
}

client& world::add_client_of(std::vector<core::node_address> listed, const client_options& options,
                             drifting_clock clock) {
    return clients_.emplace_back(now_, options, first(nodes.size()), std::move(listed),
                                 clients_.size() + 1, clock);
}

client& world::connected_client(const client_options& options, node_list listed) {
    client& added = add_client(options, std::move(listed));
    run_until([&] {
        return std::ranges::none_of(added.engine().statuses(), [](const core::node_status& node) {
            return node.state == node_state::connecting;
        });
    });
    return added;
}

void world::after(time delay, std::function<void()> action) {
    actions_.emplace(now_ + delay, std::move(action));
}

void world::run_for(time length) {
    run_until([] { return false; }, length);
}

bool world::run_until(const std::function<bool()>& condition, time limit) {
    const time until = now_ + limit;
    while (!condition()) {
        if (!run_next(until)) {
            now_ = until;
            return false;
        }
    }
    return true;
}

call world::await(call pending) {
    if (!run_until([&] { return pending->completed_at.has_value(); }))
        throw std::runtime_error{"a call did not complete"};
    return pending;
}

/// Among events that are due, a client's timer comes before its sockets. After a pause, that is
/// the order that tempts it to blame the nodes.
bool world::run_next(time until) {
    time due = actions_.empty() ? forever : actions_.begin()->first;
    client* waking = nullptr;
    connection* busy = nullptr;
    for (client& each : clients_) {
        if (const time at = std::max(each.next_wake(), now_); at < due)
            std::tie(due, waking) = std::pair{at, &each};
    }
    for (const auto& each : connections_) {
        if (const time at = std::max(each->next_event(), now_); at < due)
            std::tie(due, busy) = std::pair{at, each.get()};
    }
    if (due > until)
        return false;

    now_ = due;
    if (busy != nullptr) {
        busy->advance();
        update_connections(busy->owner());
    } else if (waking != nullptr) {
        waking->wake();
        update_connections(*waking);
    } else {
        actions_.extract(actions_.begin()).mapped()();
    }
    return true;
}

void world::update_connections(client& owner) {
    owner.connections.resize(owner.engine().links());
    for (std::size_t link = 0; link != owner.engine().links(); ++link) {
        const core::connection_id wanted = owner.engine().connection(link);
        if (std::exchange(owner.connections[link], wanted) != wanted &&
            wanted != core::no_connection) {
            route& path = owner.route_of(link);
            path.connections_made += link < owner.routes.size() ? 1U : 0U;
            std::erase_if(connections_, [](const auto& each) { return each->finished(); });
            connections_.push_back(std::make_unique<connection>(now_, owner, nodes[path.server],
                                                                link, [this] { return jitter(); }));
        }
    }
    for (const auto& each : connections_) {
        if (&each->owner() == &owner)
            each->collect_output();
    }
}

void world::kill(client& doomed) {
    doomed.paused = true;
    for (std::size_t link = 0; link != doomed.engine().links(); ++link)
        reset(doomed, link);
}

void world::reset(const client& owner, std::size_t link) {
    for (const auto& each : connections_) {
        if (&each->owner() == &owner && each->link() == link && each->current())
            (*each).reset();
    }
}

std::size_t world::locks() {
    std::size_t count = 0;
    for (server& each : nodes)
        count += each.locks();
    return count;
}

std::size_t world::lock_commands() const {
    std::size_t count = 0;
    for (const server& each : nodes)
        count += each.lock_commands;
    return count;
}

} // namespace redlock::sim
