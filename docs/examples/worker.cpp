// One instance of a service. All instances want to run the same task, and only one may.
// Usage: worker NAME NODE...

#include <redlock.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <exception>
#include <iostream>
#include <stdexcept>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

asio::awaitable<void> pause() {
    asio::steady_timer timer{co_await asio::this_coro::executor, 1s};
    co_await timer.async_wait(asio::use_awaitable);
}

asio::awaitable<void> compete(redlock::client_options options) {
    redlock::client client{co_await asio::this_coro::executor, options};
    co_await client.async_wait_ready(redlock::with_report(asio::use_awaitable));
    for (;; co_await pause()) {
        const auto [error, lease] = co_await client.async_try_acquire(
            "lock:report", {.fence = true}, asio::as_tuple(asio::use_awaitable));
        for (; lease.valid(); co_await pause())
            spdlog::info("working, with fence {}", lease.fence());

        const redlock::report why = lease.report();
        if (why.code == redlock::errc::busy && why.holder)
            spdlog::info("standing by; held by {}", to_string(*why.holder));
        else
            spdlog::warn("{}", why.message());
    }
}

} // namespace

int main(int argc, char** argv) try {
    if (argc < 3)
        throw std::invalid_argument{"usage: worker NAME NODE..."};
    spdlog::set_default_logger(spdlog::stdout_logger_mt(argv[1]));
    spdlog::set_pattern("%n: %v");

    // Shorter than the default ten seconds, so that the demo is quick to watch.
    const redlock::client_options options{.nodes = {argv + 2, argv + argc},
                                          .task = std::string{"report on "} + argv[1],
                                          .max_ttl = 3s};
    asio::io_context io;
    auto done = asio::co_spawn(io, compete(options), asio::use_future);
    io.run();
    done.get();
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
