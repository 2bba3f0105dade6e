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
class node final : public conversation {
public:
    /// What a node shares with the others of its quorum.
    struct context {
        environment& env;
        const std::vector<node>& peers;
        agreement& terms;
        const wire::own_keys& keys;
    };

    /// Unless `listed` is a plain master, it connects nowhere until it is told to `follow`.
    node(const context& shared, std::size_t index, const node_address& listed);

    [[nodiscard]] core::link& link() noexcept override { return link_; }
    [[nodiscard]] const core::link& link() const noexcept { return link_; }

    [[nodiscard]] const node_address& address() const noexcept override { return address_; }
    void connected(const std::optional<credentials>& login) override;
    void received(std::string_view bytes) override;
    void disconnected(fault cause) override;

    /// Takes what its Sentinels or its cluster say, and goes to the master that they name.
    void follow(const finding& found);

    /// The address as the user listed it. In a cluster, the address of the current master.
    [[nodiscard]] std::string label() const;
    [[nodiscard]] const wire::own_keys& keys() const noexcept { return *keys_; }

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

    /// The server's wall clock in microseconds, extrapolated from the last probe. Nothing before
    /// the first probe.
    [[nodiscard]] std::optional<std::int64_t> clock() const noexcept;

    [[nodiscard]] node_state state() const noexcept;
    [[nodiscard]] std::string detail() const;
    [[nodiscard]] const restart_guard& guard() const noexcept { return guard_; }
    [[nodiscard]] const confirmation& witnesses() const noexcept { return witnesses_; }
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
        return {link_.output, pipeline_, guard_, witnesses_, server_};
    }
    [[nodiscard]] bool is_directed() const noexcept {
        return listed_->group || keys_->in_cluster();
    }
    void enter(stage next);
    void watch();
    void connect();
    void drop(fault cause, bool expect_back = false);

    bool admit(const round_ptr& next, std::size_t backlog_limit);
    void send_probe();
    void on_reply(const wire::reply& from);
    void on_redirection(std::string_view error_reply);
    void on_check(step asked, time_point asked_at, const wire::reply& from);
    void check_again();
    void remove_marker();
    void on_removal(const wire::reply& from);
    void skip_reply(const wire::reply& from);
    void on_answers(const wire::reply& from);
    void on_probe(step asked, time_point asked_at, const wire::probe& seen);
    void note_health(time_point asked_at, const wire::probe& seen);
    void hurry_replicas();
    [[nodiscard]] bool is_listed_twice();
    void count_votes();
    void on_refusal(const std::string& error_reply);

    environment* env_;
    const std::vector<node>* peers_;
    agreement* terms_;
    const wire::own_keys* keys_;
    std::size_t index_;
    const node_address* listed_;
    node_address address_;

    stage stage_ = stage::backing_off;
    fault fault_{answer::unreachable, {}};

    /// Whether rounds wait for the connection, as they do at the start and just after it broke.
    bool expected_ = true;

    /// Whether this node, and no other, votes for the server that it last saw.
    bool represents_server_ = false;

    time_point ready_since_ = never;

    /// Is `never` while a probe is under way.
    time_point next_probe_ = never;

    /// When its hash slot was seen to be migrating. Reset once the marker is known to be removed.
    time_point migrating_at_ = long_ago;
    std::size_t replies_until_removed_ = 0;

    /// The server's wall clock minus this client's steady clock.
    std::optional<std::chrono::microseconds> clock_ahead_;

    /// Why it takes no new keys although it answers. Empty if it does.
    std::string write_error_;

    wire::server_hints known_;
    server_facts server_;
    restart_guard guard_;
    confirmation witnesses_;
    prober prober_;
    core::link link_;
    outbox outbox_;
    pipeline pipeline_;
    std::vector<round_ptr> sending_;
};

} // namespace redlock::core
