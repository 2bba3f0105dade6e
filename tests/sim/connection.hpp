#pragma once

#include "sim/client.hpp"
#include "sim/clock.hpp"
#include "sim/server.hpp"
#include "testing/resp.hpp"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>

namespace redlock::sim {

/// A TCP connection: each direction is in order, and either late or ended but never lossy.
///
/// Commands arrive one at a time, so a fault can fall in the middle of a batch. They still arrive
/// after the client has abandoned the connection, which is the worst that a network can do.
class connection {
public:
    /// `jitter` is added to the latency of everything sent.
    connection(const time& now, client& from, server& to, std::size_t link,
               std::function<time()> jitter);

    /// Whether it is the connection that its client's engine wants.
    [[nodiscard]] bool current() const noexcept;
    [[nodiscard]] bool finished() const noexcept { return !current() && requests_.empty(); }
    [[nodiscard]] client& owner() const noexcept { return *client_; }
    [[nodiscard]] std::size_t link() const noexcept { return link_; }
    [[nodiscard]] bool leads_to(const server& other) const noexcept { return server_ == &other; }

    /// Returns whether it is subscribed to the channel.
    bool hear(const std::string& channel, const std::string& message);

    /// Takes what the engine has written.
    void collect_output();

    /// Resets it. Requests under way are lost.
    void reset();

    [[nodiscard]] time next_event() const noexcept;
    void advance();

private:
    struct request {
        time due;
        words command; ///< Empty for the opening of the connection.
    };

    struct event {
        enum class kind : std::uint8_t { connected, bytes, closed };

        time due;
        kind what;
        std::string bytes{};
    };

    [[nodiscard]] route& path() const noexcept { return *path_; }
    [[nodiscard]] time arrival() const { return *now_ + path().latency + jitter_(); }
    [[nodiscard]] bool server_gone() const noexcept;
    [[nodiscard]] time next_request() const noexcept;
    [[nodiscard]] time next_reply() const noexcept;
    void serve();
    void send(const resp::reply& whole);
    void deliver();

    const time* now_;
    client* client_;
    server* server_;
    std::size_t link_;
    route* path_;
    std::function<time()> jitter_;
    core::connection_id id_;
    std::optional<unsigned> server_life_;
    bool broken_ = false;
    std::string channel_;
    std::deque<request> requests_;
    std::deque<event> replies_;
};

} // namespace redlock::sim
