#include "testing/world.hpp"

#include "common/refusal.hpp"
#include "wire/commands.hpp"
#include "wire/lock_value.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>

namespace redlock::testing {
namespace {

/// No name under .invalid resolves, in case an address is copied without the rest of the options.
std::string host_of(std::size_t node) {
    return fmt::format("node{}.invalid", node);
}

bool is_lock_of(std::string_view key, std::string_view of) {
    if (!key.starts_with(of))
        return false;
    key.remove_prefix(of.size());
    return key.empty() || (key.starts_with(slot_infix) &&
                           key.find(wire::reserved_prefix) == std::string_view::npos);
}

bool& is_in_step() noexcept {
    thread_local bool is_inside = false;
    return is_inside;
}

} // namespace

void world::on_step(bool is_inside) noexcept {
    is_in_step() = is_inside;
}

bool world::can_wait_for_clients() const noexcept {
    return !home_.is_inherited() && !is_in_step();
}

void world::check_caller() const {
    home_.refuse_if_inherited();
    if (is_in_step())
        refuse_option("an observer or a stop callback must not call the nodes: they would wait "
                      "for its client, which waits for it");
}

std::vector<std::string> world::addresses() const {
    std::vector<std::string> all;
    while (all.size() != network_->size())
        all.push_back(host_of(all.size()));
    return all;
}

void world::attach(const std::weak_ptr<net::driver_controls>& driver,
                   const boost::asio::any_io_executor& executor, const core::settings& given) {
    clients_.add(driver, executor);
    const std::scoped_lock guard{mutex_};
    prefixes_.insert(given.key_prefix);
    renew_rivals();
}

std::shared_ptr<net::transport> world::connect(const boost::asio::any_io_executor& executor,
                                               std::shared_ptr<net::connection_owner> owner,
                                               std::size_t link,
                                               const core::node_address& address) {
    std::size_t node = 0;
    while (node != network_->size() && host_of(node) != address.host)
        ++node;
    return network_->connect(executor, owner, link, node);
}

std::vector<std::string> world::keys_of(const std::string& name) {
    const std::scoped_lock guard{mutex_};
    std::vector<std::string> keys;
    keys.reserve(prefixes_.size());
    for (const std::string& prefix : prefixes_)
        keys.push_back(prefix + name);
    return keys;
}

void world::renew_rivals() {
    const std::string lifetime =
        std::to_string(2 * std::chrono::round<std::chrono::milliseconds>(longest_interval).count());
    const std::scoped_lock guard{mutex_};
    network_->visit([&](network::servers& all) {
        for (const auto& [name, value] : rivals_) {
            for (const std::string& key : keys_of(name)) {
                for (fake_server& node : all)
                    node.execute({"SET", key, value, "PX", lifetime});
            }
        }
    });
}

void world::hold(const std::string& name, std::string_view task) {
    const std::scoped_lock guard{mutex_};
    bool is_held = rivals_.contains(name);
    network_->visit([&](network::servers& all) {
        for (const std::string& key : keys_of(name)) {
            for (fake_server& node : all)
                is_held = is_held || node.find(key) != nullptr;
        }
    });
    if (is_held)
        throw error{{.code = errc::busy,
                     .name = name,
                     .detail = "release or lose it before a rival holds it"}};
    wire::value_writer values{"rival", 1};
    values.set_ip("192.0.2.1");
    const core::instant time = now();
    rivals_[name] = values.write(
        time.wall, {static_cast<std::uint64_t>(time.wall_microseconds()), rivals_.size()}, task);
    renew_rivals();
}

void world::release(const std::string& name) {
    const std::scoped_lock guard{mutex_};
    release_on_nodes(name, rivals_.extract(name).mapped());
}

void world::release_on_nodes(const std::string& name, const std::string& value) {
    const std::scoped_lock guard{mutex_};
    const wire::request asked = wire::ask::release{};
    std::string bytes;
    for (const std::string& prefix : prefixes_) {
        const wire::own_keys own{prefix};
        const std::string key = prefix + name;
        wire::lock_writer{bytes, own, {.waiters = true}}.write(
            std::array{wire::lock_request{key, value, &asked}});
    }
    network_->visit([&](network::servers& all) {
        for (const words& command : resp::decode_commands(bytes)) {
            for (fake_server& node : all)
                node.execute(command);
        }
    });
}

/// The holders learn of it before any waiter gets the lock.
void world::lose(const std::string& name) {
    const bool was_held =
        clients_.take_away([&](std::string_view each) { return is_lock_of(each, name); });
    std::set<std::string> lost;
    const std::scoped_lock guard{mutex_};
    network_->visit([&](network::servers& all) {
        for (const std::string& prefix : prefixes_) {
            for (fake_server& node : all) {
                words removal{"DEL"};
                for (const auto& each : node.keys()) {
                    if (is_lock_of(each.first, prefix + name) &&
                        !rivals_.contains(each.first.substr(prefix.size()))) {
                        removal.push_back(each.first);
                        lost.insert(each.first.substr(prefix.size()));
                    }
                }
                node.execute(removal);
            }
        }
    });
    if (!was_held && lost.empty())
        refuse_option(fmt::format("no client holds {:?}, so it cannot be lost", name));
    for (const std::string& each : lost)
        release_on_nodes(each, "nobody");
}

} // namespace redlock::testing
