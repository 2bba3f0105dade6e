#include <redlock.hpp>

#include <boost/asio.hpp>

#include <iostream>

namespace asio = boost::asio;

asio::awaitable<void> run(redlock::client_options options) {
    redlock::client client{co_await asio::this_coro::executor, options};
    const auto lease = co_await client.async_acquire("lock:report", {.task = "report"});
    std::cout << "locked " << lease.name() << '\n';
} // The lease renewed itself until here, and is now released.

int main(int argc, char** argv) try { // first_lock 10.0.0.1 10.0.0.2 10.0.0.3
    asio::io_context io;
    auto done = asio::co_spawn(io, run({.nodes = {argv + 1, argv + argc}}), asio::use_future);
    io.run();
    done.get();
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
