#include "testing/clients.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <algorithm>
#include <future>
#include <span>

namespace redlock::testing {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// How long it waits, in real time, for code of the user's that may never return.
constexpr auto patience = 1s;

/// Null if the executor is of another kind.
asio::io_context* io_context_of(const asio::any_io_executor& executor) {
    using plain = asio::io_context::executor_type;
    if (executor.target_type() == typeid(plain))
        return &executor.target<plain>()->context();
    if (executor.target_type() == typeid(asio::strand<plain>))
        return &executor.target<asio::strand<plain>>()->get_inner_executor().context();
    return nullptr;
}

/// Goes to the back of an executor's queue several times, since handlers post further ones.
struct last_in_queue {
    void operator()() {
        if (--passes == 0)
            return done.set_value();
        asio::post(asio::any_io_executor{executor}, std::move(*this));
    }

    asio::any_io_executor executor;
    std::promise<void> done{};
    int passes = 16;
};

void wait_for_queue(const asio::any_io_executor& executor) {
    const auto thread = std::make_shared<std::atomic<std::thread::id>>();
    asio::dispatch(executor, [thread] { *thread = std::this_thread::get_id(); });
    if (*thread == std::this_thread::get_id()) // This is one of its handlers.
        return;
    last_in_queue marker{executor};
    const std::future<void> done = marker.done.get_future();
    asio::post(executor, std::move(marker));
    done.wait_for(patience);
}

/// Calls `action` while none of the drivers is in the middle of a step.
// NOLINTNEXTLINE(misc-no-recursion): once for each client.
void with_all_stopped(std::span<const std::shared_ptr<net::driver_controls>> drivers,
                      const std::function<void()>& action) {
    if (drivers.empty())
        return action();
    // NOLINTNEXTLINE(misc-no-recursion)
    drivers.front()->guarded([&] { with_all_stopped(drivers.subspan(1), action); });
}

} // namespace

void clients::add(const std::shared_ptr<net::driver_controls>& driver) {
    const member added{driver, std::make_shared<std::atomic<std::thread::id>>()};
    asio::post(driver->executor(),
               [runner = added.runner] { *runner = std::this_thread::get_id(); });
    const std::scoped_lock guard{mutex_};
    members_.push_back(added);
}

std::vector<clients::member> clients::members() {
    const std::scoped_lock guard{mutex_};
    std::erase_if(members_, [](const member& each) { return each.driver.expired(); });
    return members_;
}

clients::drivers clients::open_drivers() {
    drivers all;
    for (const member& each : members()) {
        if (auto driver = each.driver.lock())
            all.push_back(std::move(driver));
    }
    return all;
}

/// Returns their activity, added up.
clients::activity clients::catch_up() {
    const drivers all = open_drivers();
    for (const auto& each : all)
        each->guarded([&] { each->catch_up(); });
    network_->deliver();
    activity sum;
    for (const auto& each : all) {
        each->guarded([&] {
            const activity own = each->current_activity();
            sum.completed_calls += own.completed_calls;
            sum.runs += own.runs;
            sum.has_busy_job = sum.has_busy_job || own.has_busy_job;
        });
    }
    return sum;
}

void clients::run_handlers(bool may_wait) {
    for (const member& each : members()) {
        asio::any_io_executor executor;
        if (const auto driver = each.driver.lock())
            executor = driver->executor();
        if (!executor)
            continue;
        const std::thread::id runner = *each.runner;
        asio::io_context* io = io_context_of(executor);
        if (io != nullptr && (runner == std::thread::id{} || runner == std::this_thread::get_id()))
            io->poll();
        else if (may_wait)
            wait_for_queue(executor);
    }
}

void clients::settle() {
    const bool may_wait = waiting_threads_++ == 0;
    const auto leave = [](std::atomic<unsigned>* count) { --*count; };
    const std::unique_ptr<std::atomic<unsigned>, decltype(leave)> waiting{&waiting_threads_};

    // A caller that locks and releases without a pause would keep it here for ever.
    const steady_clock::time_point deadline = steady_clock::now() + patience;
    activity latest = catch_up();
    for (bool is_settled = false; !is_settled;) {
        run_handlers(may_wait);
        const activity before = std::exchange(latest, catch_up());
        const bool is_quiet = latest.completed_calls == before.completed_calls;
        const bool awaits_run = may_wait && latest.has_busy_job && overdue_run_ != latest.runs + 1;
        is_settled = is_quiet && !awaits_run;
        if (!is_settled && steady_clock::now() > deadline) {
            overdue_run_ = latest.runs + 1;
            return;
        }
        if (is_quiet && awaits_run)
            std::this_thread::sleep_for(50us);
    }
}

/// Returns whether the clock has reached the limit.
bool clients::skip_idle_time(core::time_point limit) {
    const drivers all = open_drivers();
    bool is_at_limit = false;
    with_all_stopped(all, [&] {
        core::time_point next = limit;
        for (const auto& each : all)
            next = std::min(next, each->current_activity().idle_until);
        is_at_limit = network_->skip_to(next) && next == limit;
    });
    return is_at_limit;
}

void clients::advance(core::duration length) {
    const core::time_point end = network_->now().steady + length;
    settle();
    for (std::uint64_t completed = catch_up().completed_calls; !skip_idle_time(end);) {
        if (catch_up().completed_calls != completed) {
            settle();
            completed = catch_up().completed_calls;
        }
    }
    settle();
}

void clients::verify_leases() {
    for (const auto& each : open_drivers())
        each->guarded([&] { each->verify_leases(); });
    network_->deliver();
}

} // namespace redlock::testing
