#include "core/base/settings.hpp"

#include "core/base/validity.hpp"
#include "wire/commands.hpp"

#include <redlock/error.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace redlock::core {
namespace {

constexpr interval default_ttl = std::chrono::seconds{10};

milliseconds checked_lifetime(std::string_view option, interval given, double drift_factor) {
    const auto lifetime = std::chrono::round<milliseconds>(checked_length(option, given));
    if (lifetime <= drift_margin(lifetime, drift_factor)) {
        refuse_option(fmt::format("{} is {} ms, which the allowance for clock drift uses up; "
                                  "make it longer than a round trip to the nodes",
                                  option, lifetime.count()));
    }
    return lifetime;
}

double checked_drift_factor(double given) {
    if (std::isnan(given) || given < 0 || given > 0.5)
        refuse_option(fmt::format("drift_factor is {:g}; it must be from 0 to 0.5", given));
    return given;
}

std::string checked_text(std::string_view option, std::string given, std::size_t limit) {
    check_size(option, given.size(), limit);
    return given;
}

std::vector<node_address> checked_nodes(std::vector<node_address> nodes) {
    if (nodes.empty() || nodes.size() > max_nodes) {
        refuse_option(
            fmt::format("nodes has {} addresses; give from 1 to {}", nodes.size(), max_nodes));
    }
    for (auto node = nodes.begin(); node != nodes.end(); ++node) {
        const auto same_server = [&](const node_address& other) {
            // One set of Sentinels can watch several masters.
            return other.endpoint() == node->endpoint() &&
                   (!other.group || !node->group ||
                    other.group->master_name == node->group->master_name);
        };
        if (std::any_of(nodes.begin(), node, same_server)) {
            refuse_option(fmt::format("{} is in nodes twice; each node must be a server of its own",
                                      node->label()));
        }
    }
    return nodes;
}

} // namespace

std::string node_address::label() const {
    if (port == 0)
        return database != 0 ? fmt::format("unix://{}?db={}", host, database) : "unix://" + host;
    std::string text = to_string(endpoint());
    if (group) {
        for (const wire::endpoint& sentinel : std::span{group->sentinels}.subspan(1))
            text += ',' + to_string(sentinel);
        text += '/' + group->master_name;
    }
    return database != 0 ? fmt::format("{}/{}", text, database) : text;
}

node_address node_address::leading_to(const wire::endpoint& found) const {
    return {.host = found.host,
            .port = found.port,
            .user = user,
            .password = password,
            .database = database,
            .tls = tls,
            .listed_as = label()};
}

settings::settings(const client_options& options, std::vector<node_address> addresses)
    : nodes{checked_nodes(std::move(addresses))},
      key_prefix{checked_text("key_prefix", options.key_prefix, max_name_size)},
      group{checked_text("group", options.group, max_name_size)},
      task{checked_text("task", options.task, max_task_size)},
      drift_factor{checked_drift_factor(options.drift_factor)},
      max_ttl{checked_lifetime("max_ttl", options.max_ttl, drift_factor)},
      ttl{checked_ttl(options.ttl.value_or(std::min(default_ttl, options.max_ttl)))},
      node_timeout{checked_length("node_timeout", options.node_timeout)},
      health_check_interval{
          std::min(checked_length("health_check_interval", options.health_check_interval),
                   std::max<duration>(max_ttl / 2, std::chrono::seconds{1}))},
      restart_guard{options.restart_guard},
      max_operations{options.max_operations} {
    if (max_operations == 0)
        refuse_option("max_operations is 0, which would refuse every call");
}

std::string settings::key_for(std::string_view name) const {
    if (name.empty() || name.size() > max_name_size) {
        refuse_option(fmt::format("the lock's name has {} bytes; it must have from 1 to {}",
                                  name.size(), max_name_size));
    }
    std::string key;
    key.reserve(key_prefix.size() + name.size());
    key.append(key_prefix).append(name);
    // Anywhere in the key, because clients with other prefixes share the nodes.
    if (key.find(wire::reserved_prefix) != std::string::npos) {
        refuse_option(fmt::format("keys that contain {:?} are the library's own; choose another "
                                  "name",
                                  wire::reserved_prefix));
    }
    return key;
}

std::string settings::pattern_for(std::string_view glob) const {
    std::string pattern;
    for (const char literal : key_prefix)
        pattern.append(1, '\\').append(1, literal);
    return pattern + checked_text("the pattern", std::string{glob}, max_name_size);
}

milliseconds settings::checked_ttl(interval given) const {
    if (given >= max_ttl + std::chrono::microseconds{500}) {
        refuse_option(fmt::format("ttl is {:g} s, above max_ttl ({:g} s). Leases renew themselves, "
                                  "so ttl need not cover the work; if it must be longer, raise "
                                  "max_ttl",
                                  given.count(), interval{max_ttl}.count()));
    }
    return checked_lifetime("ttl", given, drift_factor);
}

time_point deadline_after(time_point now, std::optional<interval> timeout) {
    if (!timeout || *timeout > longest_interval)
        return never;
    if (std::isnan(timeout->count()))
        refuse_option("timeout is not a number");
    return now + std::chrono::round<duration>(std::max(*timeout, interval{}));
}

} // namespace redlock::core
