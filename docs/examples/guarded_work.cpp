#include <redlock.hpp>

#include <boost/asio.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace std::chrono_literals;

// If the lease is lost, this coroutine is cancelled at its next co_await.
asio::awaitable<int> ship_order(const redlock::lease& lease) {
    asio::steady_timer packing{co_await asio::this_coro::executor, 100ms};
    co_await packing.async_wait(asio::use_awaitable);
    std::cout << "writing with fence " << lease.fence() << '\n';
    co_return 3;
}

asio::awaitable<void> serve(redlock::client& client) {
    const int parcels = co_await client.async_with_lock(
        "lock:order:42", {.timeout = 30s, .fence = true}, ship_order);
    std::cout << "shipped " << parcels << " parcels\n";
    co_await client.async_drain(5s);
}

int main(int argc, char** argv) try {
    asio::io_context io;
    redlock::client client{io, {.nodes = {argv + 1, argv + argc}}};
    asio::co_spawn(io, serve(client), [](const std::exception_ptr& failure) {
        if (failure)
            std::rethrow_exception(failure);
    });
    io.run();
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n'; // Names the holder, and what each node said.
    return 1;
}
