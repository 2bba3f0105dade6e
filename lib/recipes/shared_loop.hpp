#pragma once

#include "common/fork.hpp"
#include "common/signals.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include <semaphore.h>

namespace redlock::detail {

/// An event loop that is run by a thread of its own, the keeper, or by a thread that waits for it.
///
/// Two thread switches would add half to a call on loopback. So after a call the keeper stands
/// aside for a millisecond or two, and a caller who comes by then runs the loop itself.
class shared_loop {
public:
    /// One thread's wait for one handler.
    class call {
    public:
        explicit call(shared_loop& loop) noexcept : loop_{&loop} { ::sem_init(&finished_, 0, 0); }
        call(const call&) = delete;
        call& operator=(const call&) = delete;
        ~call() { ::sem_destroy(&finished_); }

        /// Runs `start`, and waits until a handler has called `finish`.
        void run(const std::function<void()>& start);
        void finish() noexcept;

    private:
        shared_loop* loop_;
        ::sem_t finished_{}; // Unlike std::binary_semaphore, the woken thread may destroy it.
    };

    shared_loop() = default;
    shared_loop(const shared_loop&) = delete;
    shared_loop& operator=(const shared_loop&) = delete;
    ~shared_loop() { join(); }

    [[nodiscard]] boost::asio::any_io_executor get_executor() noexcept;

    /// In a forked child, its calls and its executor throw, and it must not be destroyed.
    [[nodiscard]] bool is_inherited() const noexcept { return home_.is_inherited(); }

    /// Waits until the loop has run out of work.
    void join() noexcept;

private:
    enum class runner : std::uint8_t { nobody, keeper, caller };

    template <class Inner>
    struct executor;

    void keep();
    void rouse();
    void run_until(::sem_t& finished) noexcept;
    void hand_back(bool to_keeper);

    home_process home_;
    boost::asio::io_context io_;
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_{
        io_.get_executor()};

    std::mutex mutex_;
    std::condition_variable keepers_turn_;
    runner runner_ = runner::keeper;
    std::size_t waiting_ = 0;
    std::uint64_t finished_calls_ = 0;
    bool roused_ = false;
    bool joining_ = false;
    std::thread keeper_ =
        with_signals_blocked([this] { return std::thread{&shared_loop::keep, this}; });
};

} // namespace redlock::detail
