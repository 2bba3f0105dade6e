#pragma once

#include "common/fork.hpp"
#include "core/base/time.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <system_error>
#include <utility>

#include <sys/timerfd.h>

namespace redlock::net {

/// A timer on the clock that validity is measured on. Asio's timers stand still during a suspend,
/// so they would signal a loss late.
class timer {
public:
    explicit timer(const boost::asio::any_io_executor& executor) : descriptor_{executor, open()} {}

    /// Replaces the earlier time, also under a pending wait.
    void expires_at(core::time_point at) {
        // Zero would disarm it.
        const core::duration since_boot = std::max(at.time_since_epoch(), core::duration{1});
        const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
        const ::itimerspec setting{{}, {seconds.count(), (since_boot - seconds).count()}};
        ::timerfd_settime(descriptor_.native_handle(), TFD_TIMER_ABSTIME, &setting, nullptr);
    }

    /// `handler` takes an error code and a size.
    template <class Handler>
    void async_wait(Handler&& handler) {
        descriptor_.async_read_some(boost::asio::buffer(&expiries_, sizeof expiries_),
                                    std::forward<Handler>(handler));
    }

    void cancel() {
        boost::system::error_code ignored;
        descriptor_.cancel(ignored);
    }

    void close() {
        private_.reset();
        boost::system::error_code ignored;
        descriptor_.close(ignored);
    }

private:
    static int open() {
        const int opened = ::timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC);
        if (opened < 0)
            throw std::system_error{errno, std::generic_category(), "timerfd_create"};
        return opened;
    }

    boost::asio::posix::stream_descriptor descriptor_;
    std::optional<private_descriptor> private_{descriptor_.native_handle()};
    std::uint64_t expiries_ = 0;
};

} // namespace redlock::net
