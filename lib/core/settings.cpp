#include "core/settings.hpp"

#include "core/validity.hpp"
#include "wire/commands.hpp"
#include "wire/export_text.hpp"

#include <redlock/error.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace redlock::core {
namespace {

constexpr interval default_ttl = std::chrono::seconds{10};

// Far beyond any real use, and far enough below the clock's range for sums to be safe.
constexpr interval longest = std::chrono::days{365};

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
    if (given.size() > limit)
        refuse_option(fmt::format("{} has {} bytes; the limit is {}", option, given.size(), limit));
    return given;
}

std::vector<node_address> checked_nodes(std::vector<node_address> nodes) {
    if (nodes.empty() || nodes.size() > max_nodes) {
        refuse_option(fmt::format("nodes has {} addresses; give from 1 to {} independent masters",
                                  nodes.size(), max_nodes));
    }
    for (auto node = nodes.begin(); node != nodes.end(); ++node) {
        const auto same_server = [&](const node_address& other) {
            return other.host == node->host && other.port == node->port;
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
    const bool bracketed = host.find(':') != std::string::npos;
    return (bracketed ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port)) +
           (database != 0 ? fmt::format("/{}", database) : "");
}

settings::settings(const client_options& options, std::vector<node_address> addresses)
    : nodes{checked_nodes(std::move(addresses))},
      key_prefix{checked_text("key_prefix", options.key_prefix, max_name_size)},
      keys{key_prefix},
      task{checked_text("task", options.task, max_task_size)},
      drift_factor{checked_drift_factor(options.drift_factor)},
      max_ttl{checked_lifetime("max_ttl", options.max_ttl, drift_factor)},
      ttl{checked_ttl(options.ttl.value_or(std::min(default_ttl, options.max_ttl)))},
      node_timeout{checked_length("node_timeout", options.node_timeout)},
      health_check_interval{checked_length("health_check_interval", options.health_check_interval)},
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
                                  "max_ttl on every client that locks this name",
                                  given.count(), interval{max_ttl}.count()));
    }
    return checked_lifetime("ttl", given, drift_factor);
}

acquire_request::acquire_request(const settings& defaults, detail::acquire_command command,
                                 time_point now)
    : key{defaults.key_for(command.name)},
      task{checked_text("task", std::move(command.task), max_task_size)},
      terms{.ttl = command.options.ttl ? defaults.checked_ttl(*command.options.ttl) : defaults.ttl,
            .auto_renew = command.options.auto_renew},
      deadline{deadline_after(now, command.options.timeout)},
      fence{command.options.fence},
      shared{command.options.shared},
      slots{command.options.slots.value_or(0)},
      wait{command.wait},
      owner{command.options.owner} {
    if (command.options.slots) {
        if (slots == 0 || slots > max_slots)
            refuse_option(fmt::format("slots is {}; it must be from 1 to {}", slots, max_slots));
        if (shared)
            refuse_option("a lock has slots or is shared, not both");
        key += slot_infix;
    }
    const std::optional<interval> max_hold = command.options.max_hold;
    if (max_hold && (std::isnan(max_hold->count()) || *max_hold <= longest))
        terms.max_hold = checked_length("max_hold", *max_hold);
}

acquire_request acquire_request::to_adopt(const settings& defaults, detail::adopt_command command,
                                          time_point now) {
    std::optional<wire::exported_lease> exported = wire::read_export(command.name);
    if (!exported)
        refuse_option("the text is not an exported lease; pass all that async_export gave");
    if (command.options.shared || command.options.slots)
        refuse_option("an adopted lease is exclusive, so it takes neither shared nor slots");
    command.name = std::move(exported->name);
    command.options.fence = command.options.fence || exported->fenced;
    acquire_request request{defaults, std::move(command), now};
    request.adopts = std::move(exported->value);
    return request;
}

duration checked_length(std::string_view option, interval given) {
    if (std::isnan(given.count()) || given < milliseconds{1} || given > longest) {
        refuse_option(
            fmt::format("{} is {:g} s; it must be from 1 ms to 365 days", option, given.count()));
    }
    return std::chrono::round<duration>(given);
}

time_point deadline_after(time_point now, std::optional<interval> timeout) {
    if (!timeout || *timeout > longest)
        return never;
    if (std::isnan(timeout->count()))
        refuse_option("timeout is not a number");
    return now + std::chrono::round<duration>(std::max(*timeout, interval{}));
}

void refuse_option(std::string why) {
    throw error{{.code = errc::invalid_option, .detail = std::move(why)}};
}

} // namespace redlock::core
