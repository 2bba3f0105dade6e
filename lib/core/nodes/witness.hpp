#pragma once

#include "core/base/environment.hpp"
#include "core/nodes/link.hpp"
#include "wire/testimony.hpp"

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::core {

/// The conversation with a Sentinel or a cluster node, which is asked over and over who is master.
class witness final : public conversation {
public:
    /// `has_news` is set whenever it has answered or failed. `master_name` is empty in a cluster.
    witness(environment& env, std::string master_name, bool& has_news)
        : env_{&env}, master_name_{std::move(master_name)}, has_news_{&has_news}, link_{env} {
        link_.postpone(never);
    }

    /// Forgets all that it has heard, and turns to that server, or to none.
    void assign(std::optional<node_address> server);
    [[nodiscard]] bool is_assigned() const noexcept { return assigned_; }

    /// Whether to ask a Sentinel for the other Sentinels' addresses with every question, and not
    /// only on connecting.
    void ask_for_peers(bool wanted) noexcept { asks_for_peers_ = wanted; }

    [[nodiscard]] core::link& link() noexcept override { return link_; }
    [[nodiscard]] const node_address& address() const noexcept override { return address_; }
    void connected(const std::optional<credentials>& login) override;
    void received(std::string_view bytes) override;
    void disconnected(fault cause) override;

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();

    /// Its latest answer. The id is empty before the first.
    [[nodiscard]] const wire::testimony& said() const noexcept { return said_; }

    /// When the latest answer was asked for. The answer was true at some moment since.
    [[nodiscard]] time_point asked_at() const noexcept { return asked_at_; }

    /// Why it has stopped answering, if it has.
    [[nodiscard]] const std::optional<fault>& problem() const noexcept { return problem_; }

private:
    enum class question : std::uint8_t { auth, run_id, own_id, peers, master };

    [[nodiscard]] time_point now() const noexcept { return env_->now.steady; }
    [[nodiscard]] bool is_sentinel() const noexcept { return !master_name_.empty(); }
    [[nodiscard]] fault refusal(std::string_view error_reply) const;
    void ask(bool for_peers);
    void on_reply(question asked, const wire::reply& from);
    void on_testimony(const wire::reply& from);

    environment* env_;
    std::string master_name_;
    bool* has_news_;
    core::link link_;
    node_address address_;
    bool assigned_ = false;
    bool asks_for_peers_ = false;

    // The state of the current connection.
    std::deque<question> unanswered_;
    std::string sentinel_id_;
    std::vector<wire::peer> sentinel_peers_;
    time_point asking_since_ = never;
    time_point next_question_ = never;

    wire::testimony said_;
    time_point asked_at_ = long_ago;
    std::optional<fault> problem_;
};

} // namespace redlock::core
