#pragma once

#include "core/locks/acquire_request.hpp"
#include "core/locks/capacity.hpp"
#include "core/locks/claim_source.hpp"
#include "core/locks/line.hpp"
#include "core/locks/lock_table.hpp"
#include "core/locks/operation.hpp"
#include "core/nodes/topology.hpp"

#include <utility>

namespace redlock::core {

/// How many grants may come too late before a waiting call fails with `too_slow`. A few get it past
/// a pause, while a ttl that is shorter than a round trip would never succeed.
inline constexpr unsigned most_slow_attempts = 3;

/// The services that an acquire uses. All calls share one instance, which keeps each of them small.
struct acquire_services {
    topology& servers;
    lock_table& table;
    claim_source& claims;
    capacity& room;
};

/// What the calls for one name have in common: their line, their timeout, and re-entry.
class lock_call : public operation {
public:
    lock_call(scheduler& owner, call_id id, const acquire_services& services, acquire_request asked)
        : operation{owner, id}, services_{&services}, asked_{std::move(asked)} {}

    void start() final;
    void cancel(call_id call) final;
    void drain() override { cancel(id()); }
    void on_news() final { resume(); }
    void on_alarm() final { resume(); }
    void on_turn(holding& held) final;

protected:
    /// Goes on from wherever it is. No call is before it, and its time is not up.
    virtual void advance() = 0;

    /// What the nodes have said to an attempt that is not decided.
    [[nodiscard]] virtual report unfinished(error_code code) const;

    /// Takes back all that it has asked of the nodes.
    virtual void withdraw() = 0;

    [[nodiscard]] const acquire_services& services() const noexcept { return *services_; }
    [[nodiscard]] node_set& nodes() const noexcept { return *nodes_; }
    [[nodiscard]] lock_table& table() const noexcept { return services_->table; }
    [[nodiscard]] const acquire_request& asked() const noexcept { return asked_; }
    [[nodiscard]] line_place& place() noexcept { return place_; }

    void resume();

    /// Looks up its key's quorum again. Returns whether that is now a cluster's.
    bool change_nodes() noexcept {
        node_set& current = services_->servers.nodes_for(asked_.key);
        return std::exchange(nodes_, &current) != &current;
    }

    /// Completes the call with another entry if its owner has the lock. Returns whether it did.
    [[nodiscard]] bool reenter();

    /// Whether this call may join the nodes' queue. If a call ahead of it in the line is to join
    /// instead, this one is parked.
    [[nodiscard]] bool may_queue() { return table().line_of(place_).may_queue(place_); }

    /// Leaves the line and retires. Whoever calls this must still complete the call.
    void succeed() { finish(true); }
    void fail(report why);

private:
    void proceed();
    void give_up(error_code code);
    void finish(bool won);

    const acquire_services* services_;
    acquire_request asked_;
    node_set* nodes_ = &services_->servers.nodes_for(asked_.key);
    line_place place_{id(), asked_};
};

} // namespace redlock::core
