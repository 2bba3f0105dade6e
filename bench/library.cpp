#include "subjects.hpp"

#include <redlock/error.hpp>
#include <redlock/mutex.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>
#include <deque>
#include <future>
#include <stdexcept>

namespace redlock::bench {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

acquire_options options_for(const workload& load, bool fence) {
    acquire_options options{
        .fence = fence, .shared = load.shape == shape::shared, .linger = load.linger};
    if (load.shape == shape::slots)
        options.slots = std::min(2 * load.all_callers(), max_slots);
    return options;
}

name_list four_names(const std::string& name) {
    return {name + 'a', name + 'b', name + 'c', name + 'd'};
}

void check_release(release_status status) {
    if (status != release_status::released)
        throw std::runtime_error{"a release was not confirmed"};
}

void check_refusal(const lease& tried) {
    if (tried)
        throw std::runtime_error{"a lock that is held was granted"};
}

struct coroutine_caller {
    asio::awaitable<void> run(std::size_t number) const {
        asio::steady_timer timer{co_await asio::this_coro::executor};
        const auto pause = [&](clock::time_point until) {
            timer.expires_at(until);
            return timer.async_wait(asio::use_awaitable);
        };
        while (const auto due = timing->next_cycle(number)) {
            if (load->rate != 0 && *due > clock::now())
                co_await pause(*due);
            const std::string name = timing->next_name();
            lease held;
            if (load->shape == shape::names)
                held = co_await locks->async_acquire_all(four_names(name), options,
                                                         with_report(asio::use_awaitable));
            else if (load->shape == shape::refused)
                held = co_await locks->async_try_acquire(name, options,
                                                         with_report(asio::use_awaitable));
            else
                held =
                    co_await locks->async_acquire(name, options, with_report(asio::use_awaitable));
            timing->acquired(number, *due, clock::now());
            if (load->hold != 0s)
                co_await pause(clock::now() + std::chrono::round<clock::duration>(load->hold));
            if (load->shape == shape::refused)
                check_refusal(held);
            else
                check_release(co_await held.async_release(asio::use_awaitable));
            if (load->rest != 0s)
                co_await pause(clock::now() + std::chrono::round<clock::duration>(load->rest));
        }
    }

    client* locks;
    const workload* load;
    measurement* timing;
    acquire_options options;
};

/// The plain cycle, as a chain of completion handlers.
struct callback_caller {
    void start() const {
        const auto due = timing->next_cycle(number);
        if (!due)
            return (*done)(nullptr);
        locks->async_acquire(timing->next_name(), *options,
                             [self = *this, due = *due](error_code code, lease held) {
                                 self.on_acquired(code, held, due);
                             });
    }

    void on_acquired(error_code code, lease& held, clock::time_point due) const {
        if (code)
            throw error{held.report()};
        timing->acquired(number, due, clock::now());
        held.async_release([self = *this](error_code, release_status status) {
            check_release(status);
            self.start();
        });
    }

    client* locks;
    const acquire_options* options;
    measurement* timing;
    std::size_t number;
    const std::function<void(const std::exception_ptr&)>* done;
};

void call_blocking(blocking_client& locks, const workload& load, measurement& timing,
                   std::size_t number) {
    const acquire_options options = options_for(load, false);
    while (const auto due = timing.next_cycle(number)) {
        if (load.rate != 0)
            std::this_thread::sleep_until(*due);
        const std::string name = timing.next_name();
        lease held;
        if (load.shape == shape::names)
            held = locks.acquire_all(four_names(name), options);
        else
            held = load.shape == shape::refused ? locks.try_acquire(name, options)
                                                : locks.acquire(name, options);
        timing.acquired(number, *due, clock::now());
        std::this_thread::sleep_for(load.hold);
        if (load.shape == shape::refused)
            check_refusal(held);
        else
            check_release(locks.release(held));
        std::this_thread::sleep_for(load.rest);
    }
}

/// As a program would that guards its data with a `redlock::mutex`, which always has a fence.
void call_mutex(blocking_client& locks, const workload& load, measurement& timing,
                std::size_t number) {
    const acquire_options options = options_for(load, true);
    while (const auto due = timing.next_cycle(number)) {
        {
            redlock::mutex guarded{locks, timing.next_name(), options};
            const std::scoped_lock guard{guarded};
            timing.acquired(number, *due, clock::now());
            std::this_thread::sleep_for(load.hold);
        }
        std::this_thread::sleep_for(load.rest);
    }
}

/// The holder that a workload of refusals needs.
class rival {
public:
    rival(const testbed& bed, const workload& load) {
        if (load.shape == shape::refused)
            locks_.emplace(bed.options);
    }

    void take(measurement& timing) {
        if (locks_)
            held_ = locks_->acquire(timing.next_name());
    }

private:
    std::optional<blocking_client> locks_;
    lease held_;
};

} // namespace

void await_votes(const client& locks, const std::function<void()>& pass_time) {
    const auto is_unsettled = [](const node_health& node) {
        return node.state == node_state::connecting || node.state == node_state::recovering;
    };
    while (std::ranges::any_of(locks.health(), is_unsettled))
        pass_time();
    const std::vector<node_health> nodes = locks.health();
    const auto faulty = [](const node_health& node) { return node.state != node_state::voting; };
    if (2 * std::ranges::count_if(nodes, faulty) >= std::ssize(nodes)) {
        const node_health& first = *std::ranges::find_if(nodes, faulty);
        throw std::runtime_error{"the nodes are no quorum; " + first.address + ": " + first.detail};
    }
}

round_result run_async(const testbed& bed, const workload& load, async_style style) {
    asio::io_context io;
    std::deque<client> clients;
    while (clients.size() != load.clients)
        await_votes(clients.emplace_back(io.get_executor(), bed.options),
                    [&] { io.run_one_for(100ms); });
    rival holder{bed, load};

    bed.begin_round();
    measurement timing{load};
    holder.take(timing);
    std::vector<coroutine_caller> callers;
    callers.reserve(clients.size());
    for (client& each : clients)
        callers.push_back({&each, &load, &timing, options_for(load, style.fence)});
    std::atomic<std::size_t> running = load.all_callers();
    std::exception_ptr first_failure;
    std::once_flag failed;
    const std::function on_done = [&](const std::exception_ptr& failure) {
        if (failure)
            std::call_once(failed, [&] { first_failure = failure; });
        if (--running != 0)
            return;
        bed.end_round();
        for (client& each : clients)
            each.async_close([](error_code) {});
    };
    for (std::size_t number = 0; number != load.all_callers(); ++number) {
        const coroutine_caller& caller = callers[number / load.callers];
        if (style.callbacks)
            callback_caller{caller.locks, &caller.options, &timing, number, &on_done}.start();
        else
            asio::co_spawn(io, caller.run(number), on_done);
    }
    {
        std::vector<std::jthread> others;
        while (others.size() + 1 < style.threads)
            others.emplace_back([&] { io.run(); });
        io.run();
    }
    if (first_failure)
        std::rethrow_exception(first_failure);
    return timing.finish();
}

round_result run_blocking(const testbed& bed, const workload& load, bool by_mutex) {
    const auto call = by_mutex ? call_mutex : call_blocking;
    std::deque<blocking_client> clients;
    while (clients.size() != load.clients)
        await_votes(clients.emplace_back(bed.options).async(),
                    [] { std::this_thread::sleep_for(1ms); });
    rival holder{bed, load};

    // The threads start first, since that can take longer than a round.
    std::promise<measurement*> ready;
    const std::shared_future<measurement*> started = ready.get_future();
    std::optional<measurement> timing;
    std::vector<std::future<void>> callers;
    try {
        for (std::size_t number = 0; number != load.all_callers(); ++number) {
            callers.push_back(std::async(std::launch::async, [&, started, number] {
                call(clients[number / load.callers], load, *started.get(), number);
            }));
        }
        bed.begin_round();
        holder.take(timing.emplace(load));
        ready.set_value(&*timing);
    } catch (...) {
        ready.set_exception(std::current_exception());
        throw;
    }
    std::ranges::for_each(callers, &std::future<void>::get);
    bed.end_round();
    return timing->finish();
}

round_result run_program(const support::words& command, const workload& load) {
    measurement timing{load};
    while (const auto due = timing.next_cycle(0)) {
        if (support::process{command}.wait() != 0)
            throw std::runtime_error{command.front() + " failed"};
        timing.acquired(0, *due, clock::now());
    }
    return timing.finish();
}

} // namespace redlock::bench
