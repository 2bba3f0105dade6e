#pragma once

#include <boost/asio/execution_context.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace redlock::net {

/// Tells objects that their execution context is being destroyed, while its sockets and timers
/// still exist. Services shut down newest first, so ask for this one after making those.
class shutdown_service final : public boost::asio::execution_context::service {
public:
    // NOLINTNEXTLINE(bugprone-throwing-static-initialization): Asio's way to name a service.
    static inline boost::asio::execution_context::id id;

    explicit shutdown_service(boost::asio::execution_context& owner) : service{owner} {}

    /// Calls `notify` at shutdown if `subject` is still alive.
    void watch(std::weak_ptr<void> subject, std::function<void()> notify) {
        const std::scoped_lock guard{mutex_};
        std::erase_if(watches_, [](const auto& each) { return each.first.expired(); });
        watches_.emplace_back(std::move(subject), std::move(notify));
    }

private:
    void shutdown() override {
        for (const auto& [subject, notify] : std::exchange(watches_, {})) {
            if (const std::shared_ptr<void> alive = subject.lock())
                notify();
        }
    }

    std::mutex mutex_;
    std::vector<std::pair<std::weak_ptr<void>, std::function<void()>>> watches_;
};

} // namespace redlock::net
