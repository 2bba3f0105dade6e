#pragma once

// Where `redlock::testing` takes the place of the sockets, and moves the clock.

#include "core/base/settings.hpp"
#include "core/base/time.hpp"
#include "core/locks/operation.hpp"
#include "net/transport.hpp"

#include <boost/asio/any_io_executor.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

namespace redlock::net {

/// What a test double may do with a driver, from any thread. Call these inside `guarded`.
class driver_controls : public connection_owner {
public:
    struct activity {
        /// Until this time the driver can be left alone, as if its process were suspended.
        core::time_point idle_until = core::never;

        std::uint64_t completed_calls = 0;

        /// Those that are doing anything but wait for a tick.
        std::size_t busy_jobs = 0;

        void operator+=(const activity& other) noexcept {
            idle_until = std::min(idle_until, other.idle_until);
            completed_calls += other.completed_calls;
            busy_jobs += other.busy_jobs;
        }
    };

    /// Does what `guarded` does, for as long as the result lives.
    [[nodiscard]] std::unique_lock<std::mutex> pause() { return std::unique_lock{mutex()}; }

    [[nodiscard]] virtual activity current_activity() const = 0;

    /// Takes the calls that were made, and acts on the deadlines that have passed.
    virtual void catch_up() = 0;

    /// The leases on these names are lost. Returns whether there were any.
    virtual bool take_away(const core::name_filter& is_chosen) = 0;

protected:
    ~driver_controls() = default;
};

} // namespace redlock::net

namespace redlock::detail {

class test_double {
public:
    test_double() = default;
    test_double(const test_double&) = delete;
    test_double& operator=(const test_double&) = delete;
    virtual ~test_double() = default;

    /// Its steady clock is the machine's, plus the time that it has `skipped`.
    [[nodiscard]] virtual core::instant now() const noexcept = 0;
    [[nodiscard]] virtual core::duration skipped() const noexcept = 0;

    virtual void attach(const std::weak_ptr<net::driver_controls>& driver,
                        const boost::asio::any_io_executor& executor,
                        const core::settings& given) = 0;

    /// The driver's execution context is going. After this, neither may be touched.
    virtual void detach(const std::weak_ptr<net::driver_controls>& driver) = 0;

    /// Says whether this thread is in a driver's step, from which the user's callbacks are called.
    virtual void on_step(bool is_inside) noexcept = 0;

    [[nodiscard]] virtual std::shared_ptr<net::transport>
    connect(const boost::asio::any_io_executor& executor,
            std::shared_ptr<net::connection_owner> owner, std::size_t link,
            const core::node_address& address) = 0;
};

} // namespace redlock::detail
