#pragma once

#include <redlock/lease.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/strand.hpp>

#include <functional>
#include <memory>
#include <stop_token>
#include <utility>

namespace redlock::detail {

using strand = asio::strand<asio::any_io_executor>;

/// Runs one piece of work until it ends or its lease is lost.
class guarded_run : public std::enable_shared_from_this<guarded_run> {
public:
    using body = std::function<asio::awaitable<void>()>;

    explicit guarded_run(strand on) : strand_{std::move(on)} {}

    /// To be awaited on the strand. Throws the lease's report if it was lost before the work
    /// ended, and otherwise what the work threw.
    asio::awaitable<void> run(const lease& held, body work);

    /// Stops the token, and cancels the work now or when it starts. Safe from any thread.
    void cancel(asio::cancellation_type type = asio::cancellation_type::terminal);

    [[nodiscard]] std::stop_token stop_token() const noexcept { return stop_.get_token(); }

private:
    asio::awaitable<void> judge(const lease& held, body work);

    strand strand_;
    std::stop_source stop_;
    asio::cancellation_signal signal_;
};

} // namespace redlock::detail
