#pragma once

#include "support/descriptor.hpp"

#include <redlock/options.hpp>

#include <cstdint>
#include <vector>

namespace redlock::bench {

struct delayed_route {
    std::uint16_t server_port;
    interval round_trip;
};

/// Adds a round trip to loopback servers, from a process of its own so that its CPU time is no
/// subject's. The tests' proxy would add a third of a millisecond more, in thread switches.
class delay_proxy {
public:
    /// Forks, so no other thread may be running.
    explicit delay_proxy(const std::vector<delayed_route>& routes);
    delay_proxy(const delay_proxy&) = delete;
    delay_proxy& operator=(const delay_proxy&) = delete;
    ~delay_proxy();

    [[nodiscard]] const std::vector<std::uint16_t>& ports() const noexcept { return ports_; }

private:
    std::vector<std::uint16_t> ports_;
    ::pid_t process_;
};

} // namespace redlock::bench
