#include "subjects.hpp"

#include <redlock.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>
#include <exception>
#include <stdexcept>

namespace redlock::bench {
namespace {

namespace asio = boost::asio;

asio::awaitable<void> call_repeatedly(client& locks, measurement& timing) {
    do {
        const std::string name = measurement::next_name();
        const clock::time_point asked = clock::now();
        lease held = co_await locks.async_acquire(name, asio::use_awaitable);
        timing.acquired(asked, clock::now());
        if (co_await held.async_release(asio::use_awaitable) != release_status::released)
            throw std::runtime_error{"redlock: a release was not confirmed"};
    } while (timing.released(clock::now()));
}

void wait_for_every_vote(asio::io_context& io, const client& locks) {
    const auto deadline = clock::now() + std::chrono::seconds{30};
    const auto votes = [](const node_health& node) { return node.state == node_state::voting; };
    while (!std::ranges::all_of(locks.health(), votes)) {
        if (clock::now() > deadline)
            throw std::runtime_error{"redlock: a node does not vote"};
        io.run_one_for(std::chrono::milliseconds{100});
    }
}

} // namespace

figures run_library(const support::redis_cluster& nodes, const workload& load) {
    asio::io_context io;
    client locks{io.get_executor(), {.nodes = nodes.addresses()}};
    wait_for_every_vote(io, locks);

    measurement timing{load};
    std::size_t running = load.callers;
    for (std::size_t caller = 0; caller != load.callers; ++caller) {
        asio::co_spawn(io, call_repeatedly(locks, timing), [&](const std::exception_ptr& failure) {
            if (failure)
                std::rethrow_exception(failure);
            if (--running == 0)
                locks.async_close([](error_code) {});
        });
    }
    io.run();
    return timing.finish();
}

} // namespace redlock::bench
