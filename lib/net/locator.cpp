#include "net/locator.hpp"

#include "common/signals.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

namespace redlock::net {

void locator::locate(const asio::any_io_executor& executor, handler done) {
    const std::scoped_lock guard{mutex_};
    executor_ = executor;
    done_ = std::move(done);

    boost::system::error_code not_numeric;
    if (port_ == 0)
        found_ = {asio::local::stream_protocol::endpoint{host_}};
    else if (const auto address = asio::ip::make_address(host_, not_numeric); !not_numeric)
        found_ = {asio::ip::tcp::endpoint{address, port_}};
    if (!found_.empty() || error_)
        return deliver();
    if (looking_)
        return;
    try {
        with_signals_blocked([&] { std::thread{&locator::look_up, shared_from_this()}.detach(); });
        looking_ = true;
    } catch (const std::system_error& no_thread) {
        error_ = no_thread.code();
        deliver();
    }
}

void locator::look_up() {
    using resolver = asio::ip::tcp::resolver;
    endpoints found;
    boost::system::error_code error;
    try {
        asio::io_context context;
        // No address_configured flag: it hides localhost on a machine with only loopback.
        for (const auto& entry :
             resolver{context}.resolve(host_, std::to_string(port_), resolver::numeric_service))
            found.emplace_back(entry.endpoint());
    } catch (const boost::system::system_error& failure) {
        error = failure.code();
    }

    const std::scoped_lock guard{mutex_};
    looking_ = false;
    found_ = std::move(found);
    error_ = error;
    if (done_)
        deliver();
}

void locator::deliver() {
    // An address that swallows packets uses up a whole attempt, so each attempt starts with another
    // address.
    if (!found_.empty()) {
        const auto first = static_cast<std::ptrdiff_t>(deliveries_++ % found_.size());
        std::ranges::rotate(found_, found_.begin() + first);
    }
    asio::post(std::exchange(executor_, nullptr),
               [done = std::exchange(done_, nullptr), error = std::exchange(error_, {}),
                found = std::exchange(found_, {})] { done(error, found); });
}

void locator::cancel() {
    const std::scoped_lock guard{mutex_};
    executor_ = nullptr;
    done_ = nullptr;
}

} // namespace redlock::net
