#include "net/locator.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

namespace redlock::net {

using asio::ip::tcp;

void locator::locate(std::function<bool(const result&)> handler) {
    handler_ = std::move(handler);
    boost::system::error_code not_numeric;
    if (const auto address = asio::ip::make_address(host_, not_numeric); !not_numeric) {
        unused_ = {{}, {tcp::endpoint{address, port_}}};
    } else if (!unused_ && !looking_) {
        try {
            std::thread{&locator::look_up, shared_from_this()}.detach();
            looking_ = true;
        } catch (const std::system_error& no_thread) {
            unused_ = {no_thread.code(), {}};
        }
    }
    asio::post(*executor_, [self = shared_from_this()] { self->deliver(); });
}

void locator::look_up() {
    result found;
    try {
        asio::io_context context;
        // No address_configured flag: it hides localhost on a machine with only loopback.
        for (const auto& entry : tcp::resolver{context}.resolve(host_, std::to_string(port_),
                                                                tcp::resolver::numeric_service))
            found.endpoints.push_back(entry.endpoint());
    } catch (const boost::system::system_error& failure) {
        found.error = failure.code();
    }

    const std::scoped_lock guard{executor_mutex_};
    if (executor_) {
        asio::post(*executor_, [self = shared_from_this(), found = std::move(found)] {
            self->looking_ = false;
            self->unused_ = found;
            self->deliver();
        });
    }
}

void locator::deliver() {
    if (!unused_ || !handler_)
        return;
    // An address that swallows packets uses up a whole attempt, so each takes its turn first.
    if (auto& endpoints = unused_->endpoints; !endpoints.empty()) {
        const auto first = static_cast<std::ptrdiff_t>(deliveries_++ % endpoints.size());
        std::ranges::rotate(endpoints, endpoints.begin() + first);
    }
    if (std::exchange(handler_, nullptr)(*unused_))
        unused_.reset();
}

void locator::stop() {
    handler_ = nullptr;
    const std::scoped_lock guard{executor_mutex_};
    executor_.reset();
}

} // namespace redlock::net
