#include "net/connection.hpp"

#include <utility>

#include <fcntl.h>

namespace redlock::net {

using asio::ip::tcp;

template <auto Member>
auto connection::guarded() {
    return [self = shared_from_this()](auto... results) {
        const std::scoped_lock guard{self->owner_->mutex()};
        if (self->open_)
            ((*self).*Member)(std::move(results)...);
    };
}

void connection::open() {
    where_->locate(socket_.get_executor(), guarded<&connection::on_located>());
}

void connection::on_located(error_code error, endpoints found) {
    if (error)
        return fail(error);
    untried_ = std::move(found);
    connect_next();
}

void connection::connect_next() {
    socket_.async_connect(untried_.front(), guarded<&connection::on_connect>());
    // A child process must not inherit a logged-in connection, or keep an abandoned one open.
    ::fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);
    untried_.erase(untried_.begin());
}

void connection::on_connect(error_code error) {
    if (error && !untried_.empty()) {
        socket_.close(error);
        return connect_next();
    }
    tcp::endpoint local;
    if (!error)
        socket_.set_option(tcp::no_delay{true}, error);
    if (!error)
        socket_.non_blocking(true, error);
    if (!error)
        local = socket_.local_endpoint(error);
    if (error)
        return fail(error);
    read();
    owner_->on_connected(link_, local.address().to_string());
}

void connection::read() {
    socket_.async_read_some(asio::buffer(received_), guarded<&connection::on_read>());
}

void connection::on_read(error_code error, std::size_t size) {
    if (error)
        return fail(error);
    owner_->on_received(link_, {received_.data(), size});
    if (open_)
        read();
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
void connection::write(error_code error) {
    while (!unsent_.empty() && !error)
        unsent_.erase(0, socket_.write_some(asio::buffer(unsent_), error));
    // Any other error is left to the read, which first delivers what the node last said.
    awaiting_room_ = error == asio::error::would_block;
    if (awaiting_room_)
        socket_.async_wait(tcp::socket::wait_write, guarded<&connection::write>());
}

void connection::fail(error_code error) {
    abandon();
    owner_->on_disconnected(link_, error == asio::error::eof ? "it closed the connection"
                                                             : error.message());
}

void connection::close() {
    open_ = false;
    where_->cancel();
    error_code ignored;
    socket_.close(ignored);
}

void connection::abandon() {
    error_code ignored;
    socket_.set_option(tcp::socket::linger{true, 0}, ignored);
    close();
}

} // namespace redlock::net
