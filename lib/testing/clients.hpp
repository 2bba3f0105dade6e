#pragma once

#include "core/base/time.hpp"
#include "net/test_double.hpp"
#include "testing/network.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace redlock::testing {

/// The clients on a network. It lets them finish what they are doing, and moves the clock only when
/// they have. Safe from any thread.
class clients {
public:
    explicit clients(network& connected) noexcept : network_{&connected} {}

    void add(const std::shared_ptr<net::driver_controls>& driver);

    /// Carries out the calls that were made, but runs none of their handlers.
    void finish_calls() { catch_up(); }

    /// Returns once no client has anything left to do at this time, handlers and jobs included.
    void settle();

    void advance(core::duration length);

    /// Has each client ask the nodes whether its leases still have their keys.
    void verify_leases();

private:
    using activity = net::driver_controls::activity;
    using drivers = std::vector<std::shared_ptr<net::driver_controls>>;

    struct member {
        std::weak_ptr<net::driver_controls> driver;

        /// The thread that was last seen to run its executor, if any.
        std::shared_ptr<std::atomic<std::thread::id>> runner;
    };

    [[nodiscard]] std::vector<member> members();
    [[nodiscard]] drivers open_drivers();
    activity catch_up();
    void run_handlers(bool may_wait);
    [[nodiscard]] bool skip_idle_time(core::time_point limit);

    network* network_;

    std::mutex mutex_;
    std::vector<member> members_;

    /// More than one if a handler or a job's run calls in while a test waits for it.
    std::atomic<unsigned> waiting_threads_ = 0;

    /// One more than the count of runs when it last gave up waiting, so that it waits for each
    /// once.
    std::atomic<std::uint64_t> overdue_run_ = 0;
};

} // namespace redlock::testing
