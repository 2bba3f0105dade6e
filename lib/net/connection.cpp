#include "net/connection.hpp"

#include <boost/asio/ip/tcp.hpp>

#include <cstring>
#include <utility>

#include <fcntl.h>

namespace redlock::net {

using asio::ip::tcp;

template <auto Member>
auto connection::guarded() {
    return [self = shared_from_this()](auto... results) {
        self->owner_->guarded([&] {
            if (self->open_)
                ((*self).*Member)(std::move(results)...);
        });
    };
}

void connection::open() {
    to_.where->locate(socket_.get_executor(), guarded<&connection::on_located>());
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
    if (socket_.is_open())
        private_.emplace(socket_.native_handle());
    untried_.erase(untried_.begin());
}

void connection::on_connect(error_code error) {
    if (error && !untried_.empty()) {
        private_.reset();
        socket_.close(error);
        return connect_next();
    }
    if (!error && to_.address.port != 0)
        socket_.set_option(tcp::no_delay{true}, error);
    if (!error)
        socket_.non_blocking(true, error);
    if (error)
        return fail(error);
    read();
    if (to_.tls)
        decrypt({});
    else
        owner_->on_connected(link_, local_ip());
}

std::string connection::local_ip() const {
    error_code error;
    const auto any_kind = socket_.local_endpoint(error);
    if (error || to_.address.port == 0)
        return {};
    tcp::endpoint local;
    std::memcpy(local.data(), any_kind.data(), any_kind.size());
    return local.address().to_string();
}

void connection::read() {
    socket_.async_read_some(asio::buffer(received_), guarded<&connection::on_read>());
}

void connection::on_read(error_code error, std::size_t size) {
    if (error)
        return fail(error);
    if (to_.tls) {
        decrypt({received_.data(), size});
    } else {
        has_replied_ = true;
        owner_->on_received(link_, {received_.data(), size});
    }
    if (open_)
        read();
}

void connection::decrypt(std::string_view received) {
    const bool was_established = tls_ && tls_->established();
    bool is_established = false;
    std::string_view plain;
    try {
        if (!tls_)
            tls_.emplace(socket_.get_executor(), *to_.tls, to_.address.host);
        plain = tls_->decrypt(received);
        is_established = tls_->established();
    } catch (const tls_error& failure) {
        // A server refuses a client's certificate only after the handshake.
        return fail({has_replied_ ? answer::unreachable : answer::misconfigured, failure.what()});
    }
    queue(tls_->output());
    if (is_established && !was_established)
        owner_->on_connected(link_, local_ip());
    has_replied_ = has_replied_ || !plain.empty();
    if (open_ && !plain.empty())
        owner_->on_received(link_, plain);
}

void connection::send(std::string& bytes) {
    if (!tls_)
        return queue(bytes);
    try {
        tls_->encrypt(std::exchange(bytes, {}));
        queue(tls_->output());
    } catch (const tls_error&) { // The owner is mid-step, so the pending read reports the failure.
        ::shutdown(socket_.native_handle(), SHUT_RDWR);
    }
}

void connection::queue(std::string& bytes) {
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
    std::string why = error == asio::error::eof ? "it closed the connection" : error.message();
    const bool was_cut =
        !has_replied_ && (error == asio::error::eof || error == asio::error::connection_reset);
    if (was_cut && to_.tls)
        why += "; does it speak TLS, and need a client certificate?";
    else if (was_cut && !owner_->has_heard_plain_text())
        why += "; it may be down behind a proxy, or need TLS and so rediss://";
    fail({answer::unreachable, std::move(why)});
}

void connection::fail(core::fault cause) {
    abandon();
    owner_->on_disconnected(link_, std::move(cause));
}

void connection::close() {
    open_ = false;
    to_.where->cancel();
    private_.reset();
    error_code ignored;
    socket_.close(ignored);
}

void connection::cancel() {
    error_code ignored;
    socket_.cancel(ignored);
}

void connection::abandon() {
    error_code ignored;
    socket_.set_option(tcp::socket::linger{true, 0}, ignored);
    close();
}

} // namespace redlock::net
