#pragma once

#include "support/certificates.hpp"
#include "support/redis_server.hpp"
#include "support/route_table.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>

namespace redlock::support {

/// A test's precondition. Redis 6.0 takes a port for a cluster's bus that cannot be reserved.
inline bool has_clusters(unsigned long /*test*/) {
    return !redis_server{}.is_version_6_0();
}

/// Throwaway servers that can fail over. The constructor returns once they are in working order.
class deployment {
public:
    enum class kind : std::uint8_t {
        replicas, ///< A master and its replicas.
        sentinel, ///< The same, and three Sentinels that know it as "locks".
        cluster,  ///< Three shards.
    };

    struct layout {
        deployment::kind kind;
        std::size_t replicas = 1; ///< Of each master.

        /// How long a master may be silent before it is replaced.
        std::chrono::milliseconds patience = std::chrono::minutes{10};

        /// Whether each server gets a `route_table`.
        bool is_routed = false;
    };

    explicit deployment(const layout& wanted);
    deployment(const deployment&) = delete;
    deployment& operator=(const deployment&) = delete;
    ~deployment() { servers.clear(); } // Before their folder goes.

    [[nodiscard]] kind what() const noexcept { return layout_.kind; }

    /// What a user would list. For a cluster, that is one of its nodes.
    [[nodiscard]] std::string address() const;

    /// Those that hold data come first, and of those the first masters.
    std::deque<redis_server> servers;
    [[nodiscard]] std::size_t members() const noexcept { return members_; }

    /// Of servers that say that they are masters, the first, or the one with this hash slot.
    [[nodiscard]] std::size_t master(std::size_t slot = 0) const;
    [[nodiscard]] std::size_t replica_of(std::size_t master) const;

    void follow(std::size_t replica, std::size_t master) const;

    /// Returns once all agree on the masters, and every replica is in step.
    void await_order() const;

    /// Has the Sentinels or the cluster replace the master, and returns once another is.
    /// With `by_force`, the cluster does not ask the old master or the others.
    void fail_over(std::size_t slot = 0, bool by_force = false) const;

    // The steps of a migration. An abort leaves the keys where they are.
    void start_migration(std::size_t slot, std::size_t from, std::size_t to) const;
    void move_keys(std::size_t slot, std::size_t from, std::size_t to,
                   bool only_locks = false) const;
    void complete_migration(std::size_t slot, std::size_t from, std::size_t to) const;
    void abort_migration(std::size_t slot, std::size_t from, std::size_t to) const;

    /// A table for a client, with a route to each server.
    [[nodiscard]] route_table& add_client_routes();

    /// Holds or passes all that goes between one server and the others.
    void isolate(std::size_t server, fault_proxy::flow mode);

private:
    void add_server(words arguments);
    void form_cluster();
    void start_sentinels();
    route_table& add_routes();
    [[nodiscard]] std::string id_of(std::size_t server) const;
    void route(std::size_t from, std::size_t to, fault_proxy::flow mode);
    [[nodiscard]] bool is_in_order() const;

    layout layout_;
    std::size_t masters_;
    std::size_t members_;
    scratch_folder folder_;
    std::deque<loopback_socket> reservations_;
    std::vector<std::uint16_t> bus_ports_;
    std::deque<route_table> routes_; ///< The servers' come first.
};

} // namespace redlock::support
