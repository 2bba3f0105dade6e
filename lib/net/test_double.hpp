#pragma once

// Where `redlock::testing` takes the place of the sockets, and moves the clock.

#include "core/base/settings.hpp"
#include "core/base/time.hpp"
#include "net/transport.hpp"

#include <boost/asio/any_io_executor.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace redlock::net {

/// What a test double may do with a driver, from any thread. Call these inside `guarded`.
class driver_controls : public connection_owner {
public:
    struct activity {
        /// Until this time the driver can be left alone, as if its process were suspended.
        core::time_point idle_until = core::never;

        std::uint64_t completed_calls = 0;

        /// How many runs its jobs have begun, and whether a job is doing anything but wait.
        std::uint64_t runs = 0;
        bool has_busy_job = false;
    };

    [[nodiscard]] virtual activity current_activity() const = 0;

    /// Takes the calls that were made, and acts on the deadlines that have passed.
    virtual void catch_up() = 0;

    /// Asks the nodes whether each lease still has its key.
    virtual void verify_leases() = 0;

    /// Null once the client is closed.
    [[nodiscard]] virtual boost::asio::any_io_executor executor() const = 0;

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

    virtual void attach(const std::shared_ptr<net::driver_controls>& driver,
                        const core::settings& given) = 0;

    [[nodiscard]] virtual std::shared_ptr<net::transport>
    connect(const boost::asio::any_io_executor& executor,
            std::shared_ptr<net::connection_owner> owner, std::size_t link,
            const core::node_address& address) = 0;
};

} // namespace redlock::detail
