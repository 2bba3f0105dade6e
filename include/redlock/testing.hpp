#pragma once

// For tests of code that uses locks. Link `redlock::testing`.

#include <redlock.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace redlock::testing {

class world;

/// Someone else's hold on a lock. It lasts until this is destroyed or released.
class [[nodiscard]] rival {
public:
    rival(rival&&) noexcept = default;
    rival& operator=(rival&& other) noexcept;
    ~rival() { release(); }

    /// Hands the lock to the first waiter, if there is one.
    void release() noexcept;

private:
    friend class nodes;

    rival(std::shared_ptr<world> where, std::string name) noexcept
        : world_{std::move(where)}, name_{std::move(name)} {}

    std::shared_ptr<world> world_;
    std::string name_;
};

/// Redis nodes inside this process, with a clock that a test can move. Clients that are made with
/// `options()` run on them unchanged, and may outlive them. Each object is apart from all others.
///
/// The members are safe from any thread. Those that change something return once the clients have
/// dealt with it: their handlers have run, and their jobs' runs have ended. A run that takes over a
/// second of real time is left to go on. If a client is on an `io_context` that no other thread
/// runs, they run its handlers themselves.
///
/// A name is one that the clients use, without their `key_prefix`. A mistake throws
/// `redlock::error`.
class nodes {
public:
    /// From 1 to `max_nodes`.
    explicit nodes(std::size_t count = 3);
    nodes(const nodes&) = delete;
    nodes& operator=(const nodes&) = delete;
    ~nodes() = default;

    /// `base`, with these nodes in place of its own, and without TLS.
    [[nodiscard]] client_options options(client_options base = {}) const;

    /// The clock of the nodes and their clients. It starts just after midnight UTC on Monday,
    /// 7 January 2030, and also runs by itself, so that a timeout still ends.
    [[nodiscard]] std::chrono::system_clock::time_point now() const;

    /// Moves the clock on by up to 365 days. Renewals, expiries, timeouts and ticks happen in
    /// order.
    void advance(interval length);

    /// The leases on this name, or on its slots, are lost, and the lock is free. There must be one.
    void lose(name_view name);

    /// Takes the lock for someone else. Fails with `errc::busy` if it is held.
    rival hold(name_view name, std::string_view task = "rival");

    /// No node can be reached. They keep their keys.
    void begin_outage();

    /// Also advances the clock by a second, in which the clients reconnect.
    void end_outage();

    /// Restarts a node, counted from 0, without its keys. It then does not vote for `max_ttl`.
    void restart(std::size_t node);

private:
    std::shared_ptr<world> world_;
};

} // namespace redlock::testing
