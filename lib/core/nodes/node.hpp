#pragma once

#include "core/base/environment.hpp"
#include "core/nodes/agreement.hpp"
#include "core/nodes/batch.hpp"
#include "core/nodes/handshake.hpp"
#include "core/nodes/link.hpp"
#include "core/nodes/outbox.hpp"
#include "core/nodes/pipeline.hpp"
#include "core/nodes/prober.hpp"
#include "core/nodes/restart_guard.hpp"
#include "wire/reply_reader.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::core {

/// The conversation with one node: logging in, sending, checking its health and timing out.
class node {
public:
    node(environment& env, const std::vector<node>& peers, agreement& terms, std::size_t index);

    [[nodiscard]] core::link& link() noexcept { return link_; }
    [[nodiscard]] const core::link& link() const noexcept { return link_; }

    void connected(const std::optional<credentials>& login);
    void received(std::string_view bytes);
    void disconnected(fault cause);

    void push(round_ptr next) { outbox_.push(std::move(next)); }

    /// Sends, or answers at once, what was pushed. Returns whether there was anything to do.
    bool flush(batch& shared, std::size_t backlog_limit);

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();

    /// Takes this client's terms off the node. It does not wait for the reply.
    void withdraw_terms();

    /// Disconnects for good.
    void shut_down();

    /// Whether it is connected and has answered a probe.
    [[nodiscard]] bool is_ready() const noexcept { return stage_ == stage::ready; }

    /// Whether it is making a connection that is likely to work.
    [[nodiscard]] bool is_expected() const noexcept { return expected_; }

    [[nodiscard]] vote_window counted() const noexcept;
    [[nodiscard]] time_point votes_from() const noexcept { return standing().votes_from; }

    /// Its wall clock in microseconds, as last measured and run on. Nothing before its first probe.
    [[nodiscard]] std::optional<std::int64_t> clock() const noexcept;

    [[nodiscard]] node_state state() const noexcept;
    [[nodiscard]] std::string detail() const;
    [[nodiscard]] const restart_guard& guard() const noexcept { return guard_; }
    [[nodiscard]] const server_facts& server() const noexcept { return server_; }
    [[nodiscard]] std::size_t backlog() const noexcept;

    /// Whether waiting would get more of its requests answered.
    [[nodiscard]] bool has_work() const noexcept;

private:
    enum class stage : std::uint8_t { backing_off, connecting, logging_in, probing, ready, silent };

    [[nodiscard]] time_point now() const noexcept { return env_->now.steady; }
    [[nodiscard]] std::string_view awaited() const noexcept;
    [[nodiscard]] const core::standing& standing() const noexcept {
        return terms_->standing_of(index_);
    }
    [[nodiscard]] prober::target probed() noexcept {
        return {link_.output, pipeline_, guard_, server_};
    }
    void enter(stage next);
    void watch();
    void connect();
    void drop(fault cause, bool expect_back = false);

    bool admit(const round_ptr& next, std::size_t backlog_limit);
    void send_probe();
    void on_reply(const wire::reply& from);
    void on_answers(const wire::reply& from);
    void on_probe(step asked, time_point asked_at, const wire::probe& seen);
    [[nodiscard]] bool is_listed_twice();
    void count_votes();
    void on_refusal(step asked, const std::string& error_reply);

    environment* env_;
    const std::vector<node>* peers_;
    agreement* terms_;
    std::size_t index_;

    stage stage_ = stage::backing_off;
    fault fault_{answer::unreachable, {}};

    /// Whether rounds wait for the connection, as they do at the start and just after it broke.
    bool expected_ = true;

    /// Whether this node, and no other, votes for the server that it last saw.
    bool represents_server_ = false;

    time_point ready_since_ = never;

    /// Never while a probe is under way.
    time_point next_probe_ = never;

    /// Its wall clock less this client's steady one.
    std::optional<std::chrono::microseconds> clock_ahead_;

    /// Why it takes no new keys although it answers. Empty if it does.
    std::string write_error_;

    wire::server_hints known_;
    server_facts server_;
    restart_guard guard_;
    prober prober_;
    core::link link_;
    outbox outbox_;
    pipeline pipeline_;
    std::vector<round_ptr> sending_;
};

} // namespace redlock::core
