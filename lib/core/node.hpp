#pragma once

#include "core/batch.hpp"
#include "core/environment.hpp"
#include "core/handshake.hpp"
#include "core/outbox.hpp"
#include "core/pipeline.hpp"
#include "core/trust.hpp"
#include "core/watchdog.hpp"
#include "wire/reply_reader.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::core {

/// Counts a node's connections. A driver keeps exactly the one that the node names open.
using connection_id = std::uint64_t;
inline constexpr connection_id no_connection = 0;

/// The conversation with one node: connecting, sending, timing out and backing off.
class node {
public:
    node(environment& world, const std::vector<node>& peers, std::size_t index);

    [[nodiscard]] connection_id connection() const noexcept;

    /// Bytes for that connection. The driver takes them out.
    [[nodiscard]] std::string& output() noexcept { return output_; }

    void connected(const std::optional<credentials>& login);
    void received(std::string_view bytes);
    void disconnected(fault cause);

    void push(round_ptr next) { outbox_.push(std::move(next)); }

    /// Sends, or answers at once, what was pushed. Returns whether there was anything to do.
    bool flush(batch& shared, std::size_t backlog_limit);

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();

    /// Disconnects for good.
    void shut_down();

    [[nodiscard]] node_state state() const noexcept;
    [[nodiscard]] std::string detail() const;
    [[nodiscard]] const core::trust& trust() const noexcept { return trust_; }
    [[nodiscard]] const server_facts& server() const noexcept { return server_; }
    [[nodiscard]] std::size_t backlog() const noexcept;

    /// Whether waiting would get more of its requests answered.
    [[nodiscard]] bool has_work() const noexcept;

private:
    enum class stage : std::uint8_t { backing_off, connecting, logging_in, probing, ready, silent };

    [[nodiscard]] time_point now() const noexcept { return world_->now.steady; }
    [[nodiscard]] std::string_view awaited() const noexcept;
    void enter(stage next);
    void watch();
    void connect();
    void drop(fault cause, bool expect_back = false);

    bool admit(const round_ptr& next, std::size_t backlog_limit);
    void send_probe();
    void on_reply(const wire::reply& from);
    void on_probe(const wire::probe& seen);
    void on_refusal(const std::string& error_reply);

    environment* world_;
    const std::vector<node>* peers_;
    std::size_t index_;

    stage stage_ = stage::backing_off;
    connection_id connection_ = no_connection;
    fault fault_{answer::unreachable, {}};

    /// Connections lost since the last good health check.
    unsigned failures_ = 0;

    /// Whether rounds wait for the connection, as they do at the start and just after it broke.
    bool expected_ = true;

    /// Whether this node, and no other, votes for the server that it last saw.
    bool represents_server_ = false;

    /// Of the next connection while backing off, and of the next health check while ready.
    time_point next_contact_ = never;

    /// When the oldest unanswered probe was sent.
    time_point probed_at_ = never;

    wire::script_set cached_scripts_;
    server_facts server_;
    core::trust trust_;
    watchdog watchdog_;
    outbox outbox_;
    pipeline pipeline_;
    wire::reply_reader reader_;
    std::vector<round_ptr> sending_;
    std::string output_;
};

} // namespace redlock::core
