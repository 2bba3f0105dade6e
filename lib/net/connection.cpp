#include "net/connection.hpp"

#include <boost/asio/connect.hpp>

namespace redlock::net {

using asio::ip::tcp;
using boost::system::error_code;

void connection::open(locator& where) {
    where.locate([weak = weak_from_this()](const locator::result& found) {
        const auto self = weak.lock();
        if (!self || !self->listener_)
            return false;
        if (self->survives(found.error))
            self->connect(found.endpoints);
        return true;
    });
}

void connection::connect(const std::vector<tcp::endpoint>& endpoints) {
    asio::async_connect(socket_, endpoints,
                        [self = shared_from_this()](error_code error, const tcp::endpoint&) {
                            self->on_connect(error);
                        });
}

void connection::on_connect(error_code error) {
    tcp::endpoint local;
    // NOLINTBEGIN(bugprone-unused-return-value,cert-err33-c): these return `error` again.
    if (!error)
        socket_.set_option(tcp::no_delay{true}, error);
    if (!error)
        socket_.non_blocking(true, error);
    // NOLINTEND(bugprone-unused-return-value,cert-err33-c)
    if (!error)
        local = socket_.local_endpoint(error);
    if (!survives(error))
        return;
    read();
    std::shared_ptr {
        listener_
    } -> on_connected(node_, local.address().to_string());
}

void connection::read() {
    socket_.async_read_some(asio::buffer(received_),
                            [self = shared_from_this()](error_code error, std::size_t size) {
                                if (!self->survives(error))
                                    return;
                                std::shared_ptr {
                                    self->listener_
                                } -> on_received(self->node_, {self->received_.data(), size});
                                if (self->listener_)
                                    self->read();
                            });
}

void connection::send(std::string& bytes) {
    if (unsent_.empty())
        unsent_.swap(bytes);
    else
        unsent_ += bytes;
    bytes.clear();
    if (!awaiting_room_)
        write();
}

/// Writes at once instead of through an asynchronous operation: there is nearly always room.
void connection::write() {
    error_code error;
    while (!unsent_.empty() && !error)
        unsent_.erase(0, socket_.write_some(asio::buffer(unsent_), error));
    // Any other error is left to the read, which first delivers what the node last said.
    awaiting_room_ = error == asio::error::would_block;
    if (awaiting_room_) {
        socket_.async_wait(tcp::socket::wait_write,
                           [self = shared_from_this()](error_code failure) {
                               if (self->survives(failure))
                                   self->write();
                           });
    }
}

bool connection::survives(error_code error) {
    if (listener_ && error) {
        const std::shared_ptr<connection_listener> listener = listener_;
        abandon();
        listener->on_disconnected(node_, error == asio::error::eof ? "it closed the connection"
                                                                   : error.message());
    }
    return listener_ != nullptr;
}

// NOLINTBEGIN(bugprone-unused-return-value,cert-err33-c): a socket that fails here is closed.
void connection::close() {
    error_code ignored;
    socket_.close(ignored);
    listener_.reset();
}

void connection::abandon() {
    error_code ignored;
    socket_.set_option(tcp::socket::linger{true, 0}, ignored);
    close();
}
// NOLINTEND(bugprone-unused-return-value,cert-err33-c)

} // namespace redlock::net
