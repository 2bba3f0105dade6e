#pragma once

#include <redlock/detail/completion.hpp>
#include <redlock/detail/messages.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/system_executor.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace redlock::net {

struct letter {
    detail::call_id call;
    detail::command request;
    std::unique_ptr<detail::completion> waiter;
};

/// The way from any thread to the driver. What gathers here in one turn of the event loop becomes
/// one batch. It outlives the driver and the execution context, for leases that do.
class inbox {
public:
    /// `wake` must arrange for `take`, and not call it.
    void open(boost::asio::any_io_executor executor, std::function<void()> wake) {
        const std::scoped_lock guard{mutex_};
        executor_ = std::move(executor);
        wake_ = std::move(wake);
    }

    /// Leaves the letter alone and returns false if the inbox is closed.
    [[nodiscard]] bool push(letter& next) {
        const std::scoped_lock guard{mutex_};
        if (!wake_)
            return false;
        letters_.push_back(std::move(next));
        // Under the lock, so that the execution context cannot shut down meanwhile.
        if (letters_.size() == 1)
            wake_();
        return true;
    }

    /// `taken` must be empty.
    void take(std::vector<letter>& taken) {
        const std::scoped_lock guard{mutex_};
        taken.swap(letters_);
    }

    /// Returns the letters that were never taken.
    std::vector<letter> close() {
        std::function<void()> wake;
        const std::scoped_lock guard{mutex_};
        wake.swap(wake_);
        return std::exchange(letters_, {});
    }

    [[nodiscard]] bool closed() const {
        const std::scoped_lock guard{mutex_};
        return !wake_;
    }

    [[nodiscard]] boost::asio::any_io_executor executor() const {
        const std::scoped_lock guard{mutex_};
        return executor_;
    }

    /// The execution context is about to be destroyed.
    void forget_executor() {
        const std::scoped_lock guard{mutex_};
        executor_ = boost::asio::system_executor{};
    }

private:
    mutable std::mutex mutex_;
    boost::asio::any_io_executor executor_;
    std::function<void()> wake_;
    std::vector<letter> letters_;
};

} // namespace redlock::net
