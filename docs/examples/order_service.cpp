// An HTTP service on four threads, which changes each order under its lock.
// Usage: order_service PORT NODES
//
//   POST /orders/ID   200; 409 if the order is busy for longer than the budget; or 503
//   GET /ready        200 while a quorum votes
//   GET /metrics

#include "order_metrics.hpp"
#include "orders.hpp"

#include <redlock/client.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include <iostream>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using namespace std::chrono_literals;

constexpr auto results = asio::as_tuple(asio::use_awaitable);

class service {
public:
    using request = http::request<http::string_body>;
    using response = http::response<http::string_body>;

    service(asio::thread_pool& threads, std::string_view nodes)
        : locks_{threads,
                 {.nodes = redlock::parse_nodes(nodes), .key_prefix = "lock:", .task = "orders"}} {}

    asio::awaitable<void> listen(tcp::acceptor acceptor) {
        for (;;) {
            auto [error, socket] = co_await acceptor.async_accept(results);
            if (!error)
                asio::co_spawn(acceptor.get_executor(), converse(std::move(socket)),
                               asio::detached);
        }
    }

    /// Lets the orders that are being changed finish, so that none stays locked after the exit.
    void drain() { locks_.async_drain(5s, asio::use_future).get(); }

private:
    static response reply(http::status status, std::string body) {
        return response{status, 11, std::move(body)};
    }

    asio::awaitable<void> converse(tcp::socket socket) {
        for (boost::beast::flat_buffer buffer;;) {
            request asked;
            co_await http::async_read(socket, buffer, asked, asio::use_awaitable);
            response answer = co_await route(asked);
            answer.set(http::field::content_type, "text/plain; version=0.0.4");
            answer.prepare_payload();
            co_await http::async_write(socket, answer, asio::use_awaitable);
        }
    }

    asio::awaitable<response> route(const request& asked) {
        constexpr std::string_view path = "/orders/";
        const std::string target{asked.target()};
        if (asked.method() == http::verb::post && target.starts_with(path))
            co_return reply(co_await orders_.change(target.substr(path.size()), asked.body()), "");
        if (target == "/metrics")
            co_return reply(http::status::ok, as_metrics(locks_.stats()));
        if (target != "/ready")
            co_return reply(http::status::not_found, "");
        const auto [error] = co_await locks_.async_wait_ready(0s, results);
        co_return reply(error ? http::status::service_unavailable : http::status::ok, "");
    }

    redlock::client locks_;
    orders orders_{locks_, 20ms};
};

} // namespace

int main(int argc, char** argv) try {
    if (argc != 3)
        throw std::invalid_argument{"usage: order_service PORT NODES"};
    asio::thread_pool threads{4};
    asio::signal_set signals{threads, SIGINT, SIGTERM};
    const tcp::endpoint local{asio::ip::address_v4::loopback(),
                              static_cast<std::uint16_t>(std::stoi(argv[1]))};
    service shop{threads, argv[2]};
    asio::co_spawn(threads, shop.listen({threads, local}), asio::detached);

    signals.async_wait(asio::use_future).get();
    shop.drain();
    threads.stop();
    threads.join();
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
