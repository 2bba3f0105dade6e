#pragma once

#include "core/base/environment.hpp"
#include "core/nodes/fault.hpp"
#include "core/nodes/reply_timeout.hpp"
#include "wire/reply_reader.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::core {

/// Numbers a link's connections. The driver keeps open only the one that `link::connection` names.
using connection_id = std::uint64_t;
inline constexpr connection_id no_connection = 0;

/// One connection to a server after another, with a growing pause between those that fail.
class link {
public:
    explicit link(environment& env) noexcept : env_{&env}, retry_at_{env.now.steady} {}

    [[nodiscard]] bool is_open() const noexcept { return open_; }
    [[nodiscard]] connection_id connection() const noexcept {
        return open_ ? connection_ : no_connection;
    }

    /// When to `open` it again. Never while it is open.
    [[nodiscard]] time_point retry_at() const noexcept { return open_ ? never : retry_at_; }

    /// Asks the driver for a new connection.
    void open() {
        open_ = true;
        ++connection_;
        reader = {};
    }

    void close() {
        open_ = false;
        output.clear();
        timeout.stop();
        retry_at_ = env_->now.steady + back_off(++failures_);
    }

    /// Replaces the pause that `close` chose.
    void postpone(time_point until) noexcept { retry_at_ = until; }

    /// The connection has worked for a while, so the next is tried at once.
    void reset_back_off() noexcept { failures_ = 0; }

    /// The connection has worked, if briefly, so the next is tried soon.
    void shorten_back_off() noexcept { failures_ = std::min(failures_, 1U); }

    std::string output; ///< The driver takes the bytes out.
    wire::reply_reader reader;
    reply_timeout timeout;

private:
    /// None after one failure, then doubling from 10 ms to a second.
    duration back_off(unsigned failures) {
        if (failures < 2)
            return {};
        const duration limit = std::min<duration>(
            milliseconds{10} * (1U << std::min(failures - 2, 7U)), std::chrono::seconds{1});
        return env_->random.between(limit / 2, limit);
    }

    environment* env_;
    time_point retry_at_;
    connection_id connection_ = no_connection;
    unsigned failures_ = 0;
    bool open_ = false;
};

/// What a driver sees of anything that talks to a server.
class conversation {
public:
    [[nodiscard]] virtual core::link& link() noexcept = 0;

    /// Where the link's connection goes.
    [[nodiscard]] virtual const node_address& address() const noexcept = 0;

    virtual void connected(const std::optional<credentials>& login) = 0;
    virtual void received(std::string_view bytes) = 0;
    virtual void disconnected(fault cause) = 0;

protected:
    ~conversation() = default;
};

/// The driver refers to each by its index, so none is ever removed.
using conversations = std::vector<conversation*>;

} // namespace redlock::core
