#pragma once

#include "core/base/environment.hpp"
#include "core/base/round.hpp"
#include "core/nodes/agreement.hpp"
#include "core/nodes/batch.hpp"
#include "core/nodes/node.hpp"
#include "core/nodes/node_status.hpp"
#include "core/nodes/subscriber.hpp"

#include <redlock/report.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::core {

/// What the sets of one client have in common.
struct surroundings {
    environment& env;
    conversations& links;
    notices& heard;
};

/// The nodes of one quorum together: starts rounds on them, and notices changes of their states.
class node_set {
public:
    /// `listed` must outlive it. For a partition of a cluster, that is one address.
    node_set(const surroundings& shared, std::span<const node_address> listed,
             std::optional<std::size_t> partition = std::nullopt);
    node_set(const node_set&) = delete;
    node_set& operator=(const node_set&) = delete;
    ~node_set() = default;

    [[nodiscard]] std::size_t size() const noexcept { return nodes_.size(); }
    [[nodiscard]] core::voters voters() const noexcept { return core::voters{size()}; }
    [[nodiscard]] const environment& env() const noexcept { return *env_; }
    const node& operator[](std::size_t index) const noexcept { return nodes_[index]; }
    [[nodiscard]] auto begin() const noexcept { return nodes_.begin(); }
    [[nodiscard]] auto end() const noexcept { return nodes_.end(); }

    [[nodiscard]] const wire::own_keys& keys() const noexcept { return keys_; }

    void follow(std::size_t index, const finding& found) { nodes_[index].follow(found); }

    /// Must follow each change of the time.
    void on_time() {
        if (env_->now.steady >= terms_.deadline())
            terms_.update();
    }

    /// `who` names this client in its terms.
    void identify(std::string who) { terms_.identify(std::move(who)); }
    void withdraw_terms();

    /// Whether a call should wait, since the first connections have yet to show if there is a
    /// quorum.
    [[nodiscard]] bool is_starting() const;

    [[nodiscard]] milliseconds longest_ttl() const noexcept { return terms_.longest_ttl(); }

    /// The median of the nodes' wall clocks, in microseconds.
    [[nodiscard]] std::int64_t clock() const;

    /// Whether a node that votes has been there, and has forgotten nothing, since its own clock
    /// showed this time.
    [[nodiscard]] bool remembers(std::size_t index, std::chrono::sys_seconds since) const;

    /// Starts the subscribers, unless they have been started.
    void subscribe();

    /// Where nodes tell this client of its grants. Empty before `subscribe`.
    [[nodiscard]] const std::string& channel() const noexcept { return channel_; }

    [[nodiscard]] std::string_view channel_id() const noexcept {
        return std::string_view{channel_}.substr(keys_.notices.size());
    }

    /// Whether a quorum would tell a waiter of its grant.
    [[nodiscard]] bool hears_notices() const noexcept;

    /// Like `hears_notices`, but also true while the first subscriptions are still being made.
    [[nodiscard]] bool expects_notices() const noexcept {
        return env_->now.steady < subscribing_until_ || hears_notices();
    }

    [[nodiscard]] bool has_subscribed_after(time_point time) const noexcept;

    /// No answer comes before the next flush.
    round_ptr start(std::shared_ptr<claim> subject, wire::request asked);
    round_ptr start_on(std::size_t index, std::shared_ptr<claim> subject, wire::request asked);

    /// For a request that is about no value of this client's.
    round_ptr start(std::string key, wire::request asked);

    /// Asks every node who holds a key.
    round_ptr inspect(std::string key);

    /// Asks the holder, whose lock may linger, to give it up. A node's vote means that the lock may
    /// come free.
    round_ptr recall(std::string key, const holder& seen);

    /// Unlocks wherever the claim may have reached, whether or not those nodes have answered.
    round_ptr withdraw(const std::shared_ptr<claim>& given_up);

    /// Answers that come of flushing can start further rounds, which it also flushes.
    void flush();

    /// Brings `statuses` up to date. Returns whether any changed.
    bool update_statuses();
    [[nodiscard]] const std::vector<node_status>& statuses() const noexcept { return statuses_; }

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();

    /// Disconnects for good.
    void shut_down();

private:
    [[nodiscard]] std::size_t backlog_limit() const;

    environment* env_;
    conversations* links_;
    notices* heard_;
    std::optional<std::size_t> partition_;
    wire::own_keys keys_;
    std::vector<node> nodes_;
    agreement terms_;
    std::vector<subscriber> subscribers_;
    std::string channel_;
    time_point subscribing_until_ = long_ago;
    std::vector<node_status> statuses_;
    batch batch_;
};

} // namespace redlock::core
