#pragma once

#include "core/batch.hpp"
#include "core/environment.hpp"
#include "core/listener.hpp"
#include "core/node.hpp"
#include "core/round.hpp"

#include <redlock/report.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace redlock::core {

/// A node's state as last announced.
struct node_status {
    node_state state = node_state::connecting;
    std::string detail{};
    time_point votes_from = never;
    connection_id connection = no_connection;
    server_facts server{};
    time_point listening_since = never;
};

/// All nodes together: starts rounds on them, and announces changes of their states.
class cluster {
public:
    explicit cluster(environment& world);
    cluster(const cluster&) = delete;
    cluster& operator=(const cluster&) = delete;
    ~cluster() = default;

    [[nodiscard]] std::size_t size() const noexcept { return nodes_.size(); }
    node& operator[](std::size_t index) noexcept { return nodes_[index]; }
    const node& operator[](std::size_t index) const noexcept { return nodes_[index]; }
    auto begin() noexcept { return nodes_.begin(); }
    auto end() noexcept { return nodes_.end(); }

    [[nodiscard]] std::span<listener> listeners() noexcept { return listeners_; }
    [[nodiscard]] std::span<const listener> listeners() const noexcept { return listeners_; }

    /// Starts the listeners, unless they have been started.
    void listen();

    /// Whether a quorum would tell a waiter of its grant.
    [[nodiscard]] bool hears_notices() const noexcept;

    /// No answer comes before the next flush.
    round_ptr start(request asked);
    round_ptr start_on(std::size_t index, request asked);

    /// Unlocks wherever the claim may have reached, whether or not those nodes have answered.
    round_ptr withdraw(const std::shared_ptr<claim>& given_up);

    /// Answers that come of flushing can start further rounds, which it also flushes.
    void flush();

    /// Brings `statuses` up to date, and logs each change of state. Returns whether any changed.
    bool announce();
    [[nodiscard]] const std::vector<node_status>& statuses() const noexcept { return statuses_; }

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();

private:
    [[nodiscard]] std::size_t backlog_limit() const;
    void log_change(std::size_t index, node_state before);

    environment* world_;
    std::vector<node> nodes_;
    std::vector<listener> listeners_;
    std::vector<node_status> statuses_;
    batch batch_;
};

} // namespace redlock::core
