#include "recipes/shared_loop.hpp"

#include <chrono>
#include <system_error>
#include <utility>

namespace redlock::detail {

namespace asio = boost::asio;

namespace {

/// The loop on which this thread is starting a call that it will wait for.
const shared_loop*& starting_on() noexcept {
    thread_local const shared_loop* loop = nullptr;
    return loop;
}

} // namespace

/// The context's executor, except that work from outside, such as the release in a lease's
/// destructor, does not wait for the keeper to come back.
template <class Inner>
struct shared_loop::executor {
    template <class Function>
    void execute(Function&& function) const {
        loop->home_.refuse_if_inherited();
        if (inner.running_in_this_thread() || starting_on() == loop)
            return inner.execute(std::forward<Function>(function));
        // Locked first, since the function may be what lets another thread destroy the loop.
        const std::scoped_lock guard{loop->mutex_};
        inner.execute(std::forward<Function>(function));
        loop->rouse();
    }

    template <class Property>
        requires asio::can_query_v<const Inner&, Property>
    [[nodiscard]] decltype(auto) query(Property wanted) const noexcept {
        return asio::query(inner, wanted);
    }

    template <class Property>
        requires asio::can_require_v<const Inner&, Property>
    [[nodiscard]] auto require(Property wanted) const {
        return executor<std::decay_t<decltype(asio::require(inner, wanted))>>{
            asio::require(inner, wanted), loop};
    }

    bool operator==(const executor&) const noexcept = default;

    Inner inner;
    shared_loop* loop;
};

asio::any_io_executor shared_loop::get_executor() noexcept {
    return executor<asio::io_context::executor_type>{io_.get_executor(), this};
}

void shared_loop::rouse() {
    roused_ = true;
    if (runner_ == runner::nobody)
        hand_back(true);
}

void shared_loop::hand_back(bool to_keeper) {
    runner_ = to_keeper ? runner::keeper : runner::nobody;
    if (to_keeper)
        keepers_turn_.notify_one();
}

void shared_loop::keep() {
    std::unique_lock guard{mutex_};
    while (!joining_) {
        const std::uint64_t finished_before = finished_calls_;
        if (runner_ == runner::keeper) {
            guard.unlock();
            io_.run_one();
            guard.lock();
            if (finished_calls_ != finished_before && waiting_ == 0)
                runner_ = std::exchange(roused_, false) ? runner::keeper : runner::nobody;
        } else {
            keepers_turn_.wait_for(guard, std::chrono::milliseconds{1});
            if (finished_calls_ != finished_before)
                continue;
            // A call that takes this long can afford to wake the keeper.
            roused_ = roused_ || runner_ == runner::caller;
            keepers_turn_.wait(guard, [&] { return runner_ != runner::caller; });
            runner_ = runner::keeper;
        }
    }
    guard.unlock();
    io_.run();
}

void shared_loop::join() noexcept {
    if (!keeper_.joinable())
        return;
    {
        const std::scoped_lock guard{mutex_};
        joining_ = true;
        hand_back(true);
    }
    work_.reset();
    keeper_.join();
}

/// It cannot throw, since a handler still refers to the caller's stack. A handler that throws
/// ends the program, as it would on the keeper.
// NOLINTNEXTLINE(bugprone-exception-escape)
void shared_loop::run_until(::sem_t& finished) noexcept {
    while (::sem_trywait(&finished) != 0)
        io_.run_one();
}

void shared_loop::call::run(const std::function<void()>& start) {
    shared_loop& loop = *loop_;
    loop.home_.refuse_if_inherited();
    if (loop.io_.get_executor().running_in_this_thread()) {
        throw std::system_error{make_error_code(std::errc::resource_deadlock_would_occur),
                                "a blocking call inside its own client's handler"};
    }
    std::unique_lock guard{loop.mutex_};
    const bool runs_loop = loop.runner_ == runner::nobody;
    if (runs_loop)
        loop.runner_ = runner::caller;
    ++loop.waiting_;
    guard.unlock();

    std::exception_ptr not_started;
    starting_on() = &loop;
    try {
        start();
    } catch (...) {
        not_started = std::current_exception();
        finish();
    }
    starting_on() = nullptr;

    if (runs_loop) {
        loop.run_until(finished_);
        guard.lock();
        loop.hand_back(std::exchange(loop.roused_, false) || loop.waiting_ != 0);
    } else {
        while (::sem_wait(&finished_) != 0) {
        }
    }
    if (not_started)
        std::rethrow_exception(not_started);
}

void shared_loop::call::finish() noexcept {
    {
        const std::scoped_lock guard{loop_->mutex_};
        --loop_->waiting_;
        ++loop_->finished_calls_;
    }
    ::sem_post(&finished_);
}

} // namespace redlock::detail
