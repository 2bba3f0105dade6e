#include "testing/clients.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <algorithm>
#include <future>

namespace redlock::testing {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// How long it waits, in real time, for code of the user's that may never return.
constexpr auto patience = 1s;

/// Null if the executor is of another kind.
asio::io_context* io_context_of(asio::any_io_executor executor) {
    using plain = asio::io_context::executor_type;
    using any_strand = asio::strand<asio::any_io_executor>;
    while (executor.target_type() == typeid(any_strand))
        executor = executor.target<any_strand>()->get_inner_executor();
    if (executor.target_type() == typeid(plain))
        return &executor.target<plain>()->context();
    if (executor.target_type() == typeid(asio::strand<plain>))
        return &executor.target<asio::strand<plain>>()->get_inner_executor().context();
    return nullptr;
}

/// One at a time, since handlers may post further ones for ever.
void run_ready_handlers(asio::io_context& io) {
    const steady_clock::time_point deadline = steady_clock::now() + patience;
    while (io.poll_one() != 0 && steady_clock::now() < deadline) {
    }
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

/// The result is not valid if this is one of the executor's handlers.
std::future<void> end_of_queue(const asio::any_io_executor& executor) {
    const auto thread = std::make_shared<std::atomic<std::thread::id>>();
    asio::dispatch(executor, [thread] { *thread = std::this_thread::get_id(); });
    if (*thread == std::this_thread::get_id())
        return {};
    last_in_queue marker{executor};
    std::future<void> done = marker.done.get_future();
    asio::post(executor, std::move(marker));
    return done;
}

void find_runner(const asio::any_io_executor& executor,
                 const std::shared_ptr<std::atomic<std::thread::id>>& runner) {
    asio::post(executor, [runner] { *runner = std::this_thread::get_id(); });
}

} // namespace

void clients::add(const std::weak_ptr<net::driver_controls>& driver,
                  const asio::any_io_executor& executor) {
    const std::scoped_lock guard{mutex_};
    members_.push_back({driver,
                        asio::prefer(executor, asio::execution::outstanding_work_t::untracked),
                        std::make_shared<std::atomic<std::thread::id>>()});
    find_runner(executor, members_.back().runner);
}

void clients::remove(const std::weak_ptr<net::driver_controls>& driver) {
    const std::scoped_lock guard{mutex_};
    std::erase_if(members_, [&](const member& each) {
        return !each.driver.owner_before(driver) && !driver.owner_before(each.driver);
    });
}

clients::drivers clients::open_drivers() const {
    drivers all;
    for (const member& each : members_) {
        if (auto driver = each.driver.lock())
            all.push_back(std::move(driver));
    }
    return all;
}

/// Returns their activity, added up.
clients::activity clients::catch_up() {
    const std::scoped_lock guard{mutex_};
    const drivers all = open_drivers();
    for (const auto& each : all)
        each->guarded([&] { each->catch_up(); });
    network_->deliver();
    activity sum;
    for (const auto& each : all)
        each->guarded([&] { sum += each->current_activity(); });
    return sum;
}

/// Handlers run without the mutex, since they may wait for a thread that needs it.
void clients::run_handlers(bool may_wait) {
    std::unique_lock guard{mutex_};
    // NOLINTNEXTLINE(modernize-loop-convert): members come and go meanwhile.
    for (std::size_t next = 0; next < members_.size(); ++next) {
        const asio::any_io_executor& executor = members_[next].executor;
        const std::thread::id runner = *members_[next].runner;
        asio::io_context* io = io_context_of(executor);
        if (io != nullptr && io->stopped())
            continue;
        if (io != nullptr &&
            (runner == std::thread::id{} || runner == std::this_thread::get_id())) {
            guard.unlock();
            run_ready_handlers(*io);
            guard.lock();
        } else if (const auto done = may_wait ? end_of_queue(executor) : std::future<void>{};
                   done.valid()) {
            guard.unlock();
            done.wait_for(patience);
            guard.lock();
        }
    }
    for (const member& each : members_) { // The test may yet give a context to another thread.
        if (*each.runner == std::this_thread::get_id())
            find_runner(each.executor, each.runner);
    }
}

std::optional<std::uint64_t> clients::settle() {
    const bool may_wait = waiting_threads_++ == 0;
    const auto leave = [](std::atomic<unsigned>* count) { --*count; };
    const std::unique_ptr<std::atomic<unsigned>, decltype(leave)> waiting{&waiting_threads_};

    // A caller that locks and releases without a pause would keep it here for ever.
    const steady_clock::time_point deadline = steady_clock::now() + patience;
    for (activity latest = catch_up();;) {
        overdue_runs_ = std::min(overdue_runs_.load(), latest.busy_jobs);
        run_handlers(may_wait);
        const activity before = std::exchange(latest, catch_up());
        const bool is_quiet = latest.completed_calls == before.completed_calls;
        if (is_quiet && (!may_wait || latest.busy_jobs <= overdue_runs_))
            return latest.completed_calls;
        if (steady_clock::now() > deadline) {
            overdue_runs_ = latest.busy_jobs;
            return std::nullopt;
        }
        if (is_quiet)
            std::this_thread::sleep_for(50us);
    }
}

/// Returns whether the clock has reached the limit. It stays where it is if a further call has
/// completed, whose handler must run first.
bool clients::skip_idle_time(core::time_point limit, std::optional<std::uint64_t> completed_calls) {
    const std::scoped_lock guard{mutex_};
    const drivers all = open_drivers();
    std::vector<std::unique_lock<std::mutex>> pauses;
    activity sum{.idle_until = limit};
    for (const auto& each : all) {
        pauses.push_back(each->pause());
        sum += each->current_activity();
    }
    return completed_calls.value_or(sum.completed_calls) == sum.completed_calls &&
           network_->skip_to(sum.idle_until) && sum.idle_until == limit;
}

void clients::advance(core::duration length) {
    const core::time_point end = network_->now().steady + length;
    for (std::optional<std::uint64_t> completed = settle(); !skip_idle_time(end, completed);) {
        if (catch_up().completed_calls != completed)
            completed = settle();
    }
    settle();
}

bool clients::take_away(const core::name_filter& is_chosen) {
    overdue_runs_ = 0; // One of them may now end.
    const std::scoped_lock guard{mutex_};
    bool is_any = false;
    for (const auto& each : open_drivers())
        each->guarded([&] { is_any = each->take_away(is_chosen) || is_any; });
    return is_any;
}

} // namespace redlock::testing
