#pragma once

#include "core/base/time.hpp"
#include "net/test_double.hpp"
#include "testing/network.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace redlock::testing {

/// The clients on a network. It lets them finish what they are doing, and moves the clock only when
/// they have. Safe from any thread.
class clients {
public:
    explicit clients(network& connected) noexcept : network_{&connected} {}

    void add(const std::weak_ptr<net::driver_controls>& driver,
             const boost::asio::any_io_executor& executor);

    /// Returns once no other thread is using the driver or its executor.
    void remove(const std::weak_ptr<net::driver_controls>& driver);

    /// Carries out the calls that were made, but runs none of their handlers.
    void finish_calls() { catch_up(); }

    /// Returns once no client has anything left to do at this time, handlers and jobs included.
    /// Gives the count of completed calls, or nothing if the clients never came to rest.
    std::optional<std::uint64_t> settle();

    void advance(core::duration length);

    /// The leases on these names are lost. Returns whether there were any.
    bool take_away(const core::name_filter& is_chosen);

private:
    using activity = net::driver_controls::activity;
    using drivers = std::vector<std::shared_ptr<net::driver_controls>>;

    /// It stays after its client has closed, whose last handlers may be yet to run.
    struct member {
        std::weak_ptr<net::driver_controls> driver;
        boost::asio::any_io_executor executor;

        /// The thread that was last seen to run the executor, if any.
        std::shared_ptr<std::atomic<std::thread::id>> runner;
    };

    /// Keep the mutex for as long as the result.
    [[nodiscard]] drivers open_drivers() const;

    activity catch_up();
    void run_handlers(bool may_wait);
    [[nodiscard]] bool skip_idle_time(core::time_point limit,
                                      std::optional<std::uint64_t> completed_calls);

    network* network_;

    /// Keeps the execution contexts from going. It is taken before a driver's.
    std::recursive_mutex mutex_;
    std::vector<member> members_;

    /// More than one if a handler or a job's run calls in while a test waits for it.
    std::atomic<unsigned> waiting_threads_ = 0;

    /// How many runs are going on that it has given up waiting for.
    std::atomic<std::size_t> overdue_runs_ = 0;
};

} // namespace redlock::testing
