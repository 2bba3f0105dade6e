#pragma once

#include "core/base/environment.hpp"
#include "core/nodes/node.hpp"
#include "wire/grant_notice.hpp"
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

    /// If not, it is only a reason to ask the node.
    bool is_vote;
};

/// A node's second connection, which brings its notices. It is open while the first is.
class subscriber {
public:
    subscriber(environment& env, const node& partner, std::size_t index, std::string channel)
        : env_{&env}, partner_{&partner}, index_{index}, channel_{std::move(channel)}, link_{env} {}

    [[nodiscard]] core::link& link() noexcept { return link_; }

    /// Opens or closes the connection, to follow the node's.
    void update();

    void connected(const std::optional<credentials>& login);
    void received(std::string_view bytes, std::vector<hand_off>& heard);
    void disconnected();

    [[nodiscard]] time_point deadline() const noexcept;
    void on_deadline();

    /// Since when it has been subscribed, or `never`.
    [[nodiscard]] time_point since() const noexcept { return since_; }

private:
    [[nodiscard]] time_point now() const noexcept { return env_->now.steady; }
    [[nodiscard]] bool counts(const wire::grant_notice& notice) const noexcept;
    void subscribe();
    void on_reply(const wire::reply& from, std::vector<hand_off>& heard);

    environment* env_;
    const node* partner_;
    std::size_t index_;
    std::string channel_;
    core::link link_;

    bool awaits_login_ = false;
    bool awaits_write_ = false;
    bool denial_logged_ = false;
    connection_id partners_connection_ = no_connection;
    time_point since_ = never;
    time_point next_check_ = never;
};

} // namespace redlock::core
