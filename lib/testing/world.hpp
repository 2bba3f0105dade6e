#pragma once

#include "common/fork.hpp"
#include "net/test_double.hpp"
#include "testing/clients.hpp"
#include "testing/network.hpp"

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::testing {

/// What `nodes` shares with its clients and rivals, any of which may live longest.
class world final : public detail::test_double {
public:
    explicit world(std::size_t node_count)
        : network_{std::make_shared<testing::network>(node_count)} {}

    [[nodiscard]] testing::network& network() const noexcept { return *network_; }
    [[nodiscard]] testing::clients& clients() noexcept { return clients_; }
    [[nodiscard]] std::vector<std::string> addresses() const;

    [[nodiscard]] core::instant now() const noexcept override { return network_->now(); }
    [[nodiscard]] core::duration skipped() const noexcept override { return network_->skipped(); }
    void attach(const std::weak_ptr<net::driver_controls>& driver,
                const boost::asio::any_io_executor& executor, const core::settings& given) override;
    void detach(const std::weak_ptr<net::driver_controls>& driver) override {
        clients_.remove(driver);
    }
    void on_step(bool is_inside) noexcept override;
    [[nodiscard]] std::shared_ptr<net::transport>
    connect(const boost::asio::any_io_executor& executor,
            std::shared_ptr<net::connection_owner> owner, std::size_t link,
            const core::node_address& address) override;

    /// Not in a forked child, nor in a callback that a driver makes with its mutex held.
    [[nodiscard]] bool can_wait_for_clients() const noexcept;

    // These throw `redlock::error`.
    void check_caller() const;
    void hold(const std::string& name, std::string_view task);
    void lose(const std::string& name);

    void release(const std::string& name);

    /// Puts the rivals' keys on every node, with a new lifetime.
    void renew_rivals();

private:
    /// The key of a name under each prefix that a client has.
    [[nodiscard]] std::vector<std::string> keys_of(const std::string& name);

    /// Releases a value, which also hands a lock that is free to its first waiter.
    void release_on_nodes(const std::string& name, const std::string& value);

    home_process home_;
    std::shared_ptr<testing::network> network_;
    testing::clients clients_{*network_};

    std::recursive_mutex mutex_; ///< Is taken after a client's, and before the network's.
    std::set<std::string> prefixes_;
    std::map<std::string, std::string> rivals_; ///< The value of each name.
};

} // namespace redlock::testing
