#pragma once

#include "common/fork.hpp"
#include "core/locks/commands.hpp"

#include <redlock/detail/completion.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace redlock::net {

struct submission {
    core::call_id call;
    core::command request;
    detail::completion waiter; ///< Empty if nobody awaits the outcome.
};

/// The way from any thread to the driver. What gathers here in one turn of the event loop becomes
/// one batch. It outlives the driver and the execution context, for leases that do.
class inbox {
public:
    [[nodiscard]] const home_process& home() const noexcept { return home_; }

    /// `wake` must arrange for `take`, and not call it.
    void open(boost::asio::any_io_executor executor, std::function<void()> wake) {
        const auto guard = lock();
        executor_ = std::move(executor);
        wake_ = std::move(wake);
    }

    /// Leaves the submission alone and returns false if the inbox is closed.
    [[nodiscard]] bool push(submission& next) {
        const auto guard = lock();
        if (!wake_)
            return false;
        submissions_.push_back(std::move(next));
        // Under the lock, so that the execution context cannot shut down meanwhile.
        if (submissions_.size() == 1)
            wake_();
        return true;
    }

    /// Has the driver look, though there may be nothing to take.
    void wake() {
        const auto guard = lock();
        if (wake_)
            wake_();
    }

    /// `taken` must be empty.
    void take(std::vector<submission>& taken) {
        const auto guard = lock();
        taken.swap(submissions_);
    }

    /// Returns what was never taken.
    std::vector<submission> close() {
        std::function<void()> wake;
        const auto guard = lock();
        wake.swap(wake_);
        return std::exchange(submissions_, {});
    }

    [[nodiscard]] bool closed() const {
        const auto guard = lock();
        return !wake_;
    }

    /// Null once the execution context has gone.
    [[nodiscard]] boost::asio::any_io_executor executor() const {
        const auto guard = lock();
        return executor_;
    }

    void forget_executor() {
        const auto guard = lock();
        executor_ = nullptr;
    }

private:
    /// In a forked child, the parent's mutex may belong to a thread that was not copied.
    [[nodiscard]] std::unique_lock<std::mutex> lock() const {
        return std::unique_lock{home_.is_inherited() ? childs_mutex_ : mutex_};
    }

    home_process home_;
    mutable std::mutex mutex_;
    mutable std::mutex childs_mutex_;
    boost::asio::any_io_executor executor_;
    std::function<void()> wake_;
    std::vector<submission> submissions_;
};

} // namespace redlock::net
