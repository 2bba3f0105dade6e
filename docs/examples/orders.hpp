#pragma once

// The part of the order service that uses locks. It knows nothing of sockets, so it is easy to
// test.

#include <redlock/client.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/http/status.hpp>

#include <map>
#include <mutex>
#include <string>

/// Stands for a database, where this is UPDATE ... SET fence = $1 WHERE id = $2 AND fence <= $1.
class fenced_store {
public:
    bool write(const std::string& order, std::uint64_t fence, std::string state) {
        const std::scoped_lock guard{mutex_};
        row& current = rows_[order];
        if (fence < current.fence)
            return false;
        current = {fence, std::move(state)};
        return true;
    }

    std::string read(const std::string& order) {
        const std::scoped_lock guard{mutex_};
        return rows_[order].state;
    }

private:
    struct row {
        std::uint64_t fence = 0;
        std::string state;
    };

    std::mutex mutex_;
    std::map<std::string, row> rows_;
};

class orders {
public:
    using status = boost::beast::http::status;

    /// A change waits for its order's lock for `budget` at most.
    orders(redlock::client& locks, redlock::interval budget) : locks_{&locks}, budget_{budget} {}

    boost::asio::awaitable<status> change(std::string order, std::string state) {
        const std::string name = "order:" + order;
        const auto [error, lease] =
            co_await locks_->async_acquire(name, {.timeout = budget_, .fence = true},
                                           boost::asio::as_tuple(boost::asio::use_awaitable));
        if (error && error != redlock::errc::busy)
            co_return status::service_unavailable;
        // Not lease.valid(), which a pause could outdate: the store has the last word.
        if (error || !store.write(order, lease.fence(), std::move(state)))
            co_return status::conflict;
        co_return status::ok;
    }

    fenced_store store;

private:
    redlock::client* locks_;
    redlock::interval budget_;
};
