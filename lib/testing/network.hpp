#pragma once

#include "core/base/time.hpp"
#include "net/transport.hpp"
#include "testing/fake_server.hpp"

#include <boost/asio/any_io_executor.hpp>

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace redlock::testing {

/// Fake servers, their clock, and the clients' connections to them. Safe from any thread.
///
/// A server runs a command as soon as it is sent. The reply reaches the client through its
/// executor, or sooner if someone calls `deliver`.
class network : public std::enable_shared_from_this<network> {
public:
    using servers = std::deque<fake_server>;

    explicit network(std::size_t count);

    [[nodiscard]] std::size_t size() const noexcept { return servers_.size(); }

    [[nodiscard]] core::instant now() const noexcept;
    [[nodiscard]] core::duration skipped() const noexcept { return skipped_; }

    /// Does nothing, and returns false, while a client has a reply to read.
    bool skip_to(core::time_point time);

    /// A place past the last server refuses every connection.
    [[nodiscard]] std::shared_ptr<net::transport>
    connect(boost::asio::any_io_executor executor, std::weak_ptr<net::connection_owner> owner,
            std::size_t link, std::size_t server);

    /// Gives the clients their replies on this thread, until they ask for nothing more.
    void deliver();

    /// Has `action` work on the servers, with their clocks brought up to date.
    void visit(const std::function<void(servers&)>& action);

    void set_reachable(bool is_reachable);
    void restart(std::size_t server);

private:
    class pipe;

    void set_clocks();

    const core::instant start_;
    std::atomic<core::duration> skipped_{};

    std::mutex mutex_; ///< Is taken after a client's, never before.
    servers servers_;
    std::vector<std::shared_ptr<pipe>> pipes_;
    bool is_reachable_ = true;
};

} // namespace redlock::testing
