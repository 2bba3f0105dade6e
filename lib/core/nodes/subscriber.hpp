#pragma once

#include "core/base/environment.hpp"
#include "core/nodes/node.hpp"
#include "wire/grant_notice.hpp"
#include "wire/recall.hpp"
#include "wire/reply_reader.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::core {

/// A node's word that it has handed a lock to one of this client's waiters.
struct hand_off {
    std::size_t node;
    wire::grant_notice notice;

    /// Whether the notice counts as the node's vote. If not, it is only a reason to poll the node.
    bool is_vote;
};

/// Another client's wish for a lock that may linger in this one.
struct heard_recall : wire::recall {
    std::size_t node;
};

struct notices {
    std::vector<hand_off> hand_offs;
    std::vector<heard_recall> recalls;
};

/// A node's second connection, which brings its notices. It is open while the first is.
class subscriber final : public conversation {
public:
    /// It adds the notices that come to `heard`.
    subscriber(environment& env, const node& partner, std::size_t index, std::string channel,
               notices& heard)
        : env_{&env},
          partner_{&partner},
          index_{index},
          channel_{std::move(channel)},
          heard_{&heard},
          link_{env} {}

    [[nodiscard]] core::link& link() noexcept override { return link_; }
    [[nodiscard]] const node_address& address() const noexcept override {
        return partner_->address();
    }

    /// Opens or closes the connection, to follow the node's.
    void update();

    void connected(const std::optional<credentials>& login) override;
    void received(std::string_view bytes) override;
    void disconnected(fault /*cause*/) override { close(); }

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();

    /// Since when it has been subscribed, or `never`.
    [[nodiscard]] time_point since() const noexcept { return since_; }

private:
    [[nodiscard]] time_point now() const noexcept { return env_->now.steady; }
    [[nodiscard]] bool counts(const wire::grant_notice& notice) const noexcept;
    void subscribe();
    void close();
    void on_reply(const wire::reply& from);
    void on_message(std::string_view text);

    environment* env_;
    const node* partner_;
    std::size_t index_;
    std::string channel_;
    notices* heard_;
    core::link link_;

    bool awaits_login_ = false;
    bool awaits_write_ = false;
    bool denial_logged_ = false;
    connection_id partners_connection_ = no_connection;
    time_point since_ = never;
    time_point next_check_ = never;
};

} // namespace redlock::core
