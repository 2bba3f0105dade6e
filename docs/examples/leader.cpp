#include <redlock.hpp>

#include <boost/asio.hpp>

#include <iostream>

namespace asio = boost::asio;

asio::awaitable<void> lead(redlock::client_options options) {
    redlock::client client{co_await asio::this_coro::executor, options};
    redlock::election billing{client, "lock:leader:billing"};

    redlock::lease term = co_await billing.async_campaign({.task = "10.0.0.7:8080"});
    std::cout << "leading with fence " << term.fence() << '\n';

    // Any instance can follow this, by passing each report to the next call.
    const redlock::report nothing_yet;
    const redlock::report seen = co_await billing.async_observe(nothing_yet);
    std::cout << "the leader is at " << (seen.holder ? seen.holder->task : "nowhere") << '\n';

    co_await billing.async_resign(term);
}

int main(int argc, char** argv) try {
    asio::io_context io;
    auto done = asio::co_spawn(io, lead({.nodes = {argv + 1, argv + argc}}), asio::use_future);
    io.run();
    done.get();
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
