#pragma once

#include "checker/history.hpp"
#include "sim/world.hpp"
#include "support/dice.hpp"

#include <cstddef>
#include <deque>
#include <functional>
#include <string>

namespace redlock::sim {

/// Clients that keep taking new names, never release them, and keep asking for each other's.
///
/// So whenever a fault strikes, a lease has just begun and has all its validity left. And if that
/// name can be granted again too early, somebody is there to ask.
class rivals {
public:
    rivals(world& all, support::dice& dice, checker::history& record)
        : all_{&all}, dice_{&dice}, record_{&record} {}
    rivals(const rivals&) = delete;
    rivals& operator=(const rivals&) = delete;
    ~rivals() = default;

    /// It goes on until it is closed. Its leases are as long as `max_ttl`.
    client& add(client& who, time max_ttl);

    call ask(client& who, const std::string& name, time max_ttl, bool waits = false);

    /// Adds a fault to the record.
    void note(std::string what) const;

private:
    void take_turn(client& who, time max_ttl);

    world* all_;
    support::dice* dice_;
    checker::history* record_;
    std::size_t names_ = 0;
};

} // namespace redlock::sim
