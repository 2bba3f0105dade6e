#pragma once

#include "core/base/time.hpp"
#include "wire/probe.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace redlock::core {

/// The terms that one node was last seen to have, on this client's clock.
class terms_view {
public:
    template <class Content>
    struct entry : Content {
        /// Until when its announcer may start leases.
        time_point good_until;
        time_point expires;

        /// Whether `good_until` had passed when it was read, as it has for a client that stopped.
        bool is_silent;
    };

    using client = entry<wire::client_terms>;
    using place = entry<wire::place>;

    void read(const wire::probe& seen, time_point now, double drift_factor);

    /// Drops what has expired, and returns when that will next happen.
    time_point expire(time_point now);

    [[nodiscard]] std::span<const client> clients() const noexcept { return clients_; }
    [[nodiscard]] std::span<const place> places() const noexcept { return places_; }

    [[nodiscard]] bool has_place(std::size_t nodes, const std::string& epoch) const;

    /// Whether these servers can all vote for the clients with that many nodes.
    ///
    /// Two quorums meet if all their voters fit in the larger list, and the lists differ by at most
    /// one node. So that is how many places there are.
    [[nodiscard]] bool has_room(std::size_t nodes, std::span<const std::string> epochs) const;

private:
    std::vector<client> clients_;
    std::vector<place> places_;
};

/// Whether two clients with lists of these sizes can have quorums that do not meet, even if one
/// list is part of the other.
constexpr bool sizes_conflict(std::size_t one, std::size_t other) noexcept {
    return one > other + 1 || other > one + 1;
}

} // namespace redlock::core
