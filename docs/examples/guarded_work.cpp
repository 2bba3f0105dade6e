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

int main(int argc, char** argv) try {
    asio::thread_pool pool{1};
    redlock::client client{pool.get_executor(), {.nodes = {argv + 1, argv + argc}}};
    auto parcels = client.async_with_lock("lock:order:42", {.timeout = 30s, .fence = true},
                                          ship_order, asio::use_future);
    const int shipped = parcels.get();
    std::cout << "shipped " << shipped << " parcels\n";
    client.async_close(asio::use_future).get();
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n'; // Names the holder, and what each node said.
    return 1;
}
