#pragma once

#include "core/environment.hpp"
#include "core/node.hpp"
#include "core/watchdog.hpp"
#include "wire/grant_notice.hpp"
#include "wire/reply_reader.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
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
class listener {
public:
    listener(environment& world, const node& partner, std::size_t index) noexcept
        : world_{&world}, partner_{&partner}, index_{index} {}

    [[nodiscard]] connection_id connection() const noexcept {
        return open_ ? connection_ : no_connection;
    }
    [[nodiscard]] std::string& output() noexcept { return output_; }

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
    [[nodiscard]] time_point now() const noexcept { return world_->now.steady; }
    [[nodiscard]] bool partner_is_ready() const noexcept;
    [[nodiscard]] bool counts(const wire::grant_notice& notice) const noexcept;
    void subscribe();
    void on_reply(const wire::reply& from, std::vector<hand_off>& heard);

    environment* world_;
    const node* partner_;
    std::size_t index_;

    bool open_ = false;
    bool awaits_login_ = false;
    bool denial_logged_ = false;
    connection_id connection_ = no_connection;
    connection_id partners_connection_ = no_connection;
    unsigned failures_ = 0;
    time_point since_ = never;

    /// Of the next connection while closed, and of the next check while subscribed.
    time_point next_contact_ = long_ago;

    watchdog watchdog_;
    wire::reply_reader reader_;
    std::string output_;
};

} // namespace redlock::core
