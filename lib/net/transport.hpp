#pragma once

#include "common/fork.hpp"
#include "core/nodes/fault.hpp"

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

namespace redlock::net {

/// Its mutex is held in every call to or from its connections. A strand would do the same job,
/// but costs a twentieth of an acquire's time on loopback.
class connection_owner {
public:
    /// `local_ip` is empty for a Unix socket.
    virtual void on_connected(std::size_t link, std::string_view local_ip) = 0;
    virtual void on_received(std::size_t link, std::string_view bytes) = 0;
    virtual void on_disconnected(std::size_t link, core::fault cause) = 0;

    /// Whether any node has replied without TLS.
    [[nodiscard]] virtual bool has_heard_plain_text() const noexcept = 0;

    /// Calls `step` under the mutex. In a forked child, it calls `on_inherited` instead.
    void guarded(const auto& step) {
        if (home_.is_inherited())
            return on_inherited();
        const std::scoped_lock guard{mutex_};
        step();
    }

protected:
    ~connection_owner() = default;

    virtual void on_inherited() = 0;

    [[nodiscard]] std::mutex& mutex() noexcept { return mutex_; }

private:
    home_process home_;
    std::mutex mutex_;
};

/// One connection to a node, as its owner sees it.
class transport {
public:
    virtual void open() = 0;

    /// Takes the bytes out of `bytes`.
    virtual void send(std::string& bytes) = 0;

    /// The owner hears nothing after either of these. `abandon` also discards what the kernel has
    /// not sent yet, so that no stale acquire reaches the node later.
    virtual void close() = 0;
    virtual void abandon() = 0;

    /// Ends its waits, and does nothing to the socket.
    virtual void cancel() = 0;

protected:
    ~transport() = default;
};

} // namespace redlock::net
