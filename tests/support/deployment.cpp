#include "support/deployment.hpp"

#include "support/wait_until.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <sstream>
#include <stdexcept>

namespace redlock::support {
namespace {

constexpr std::size_t sentinels = 3;
constexpr std::size_t hash_slots = 16'384;

void await(const std::string& what, const auto& condition) {
    if (!wait_until(condition, std::chrono::minutes{1}))
        throw std::runtime_error{"this never came about: " + what};
}

void run(const redis_server& on, const words& command) {
    if (const std::string reply = on.command(command);
        reply.starts_with("(error)") || reply == no_answer)
        throw std::runtime_error{fmt::format("{} {}: {}", command[0], command[1], reply)};
}

} // namespace

deployment::deployment(const layout& wanted)
    : layout_{wanted},
      masters_{wanted.kind == kind::cluster ? 3U : 1U},
      members_{masters_ * (1 + wanted.replicas)} {
    while (servers.size() != members_) {
        words arguments{"--repl-diskless-sync-delay", "0", "--repl-ping-replica-period", "1"};
        if (what() == kind::cluster) {
            bus_ports_.push_back(reservations_.emplace_back().reserve_port());
            arguments.insert(arguments.end(),
                             {"--cluster-enabled", "yes", "--cluster-port",
                              std::to_string(bus_ports_.back()), "--cluster-config-file",
                              folder_ / fmt::format("{}.conf", servers.size()),
                              "--cluster-node-timeout", std::to_string(wanted.patience.count()),
                              "--cluster-replica-validity-factor", "0",
                              "--cluster-allow-replica-migration", "no"});
        }
        add_server(std::move(arguments));
    }
    if (what() == kind::cluster)
        form_cluster();
    for (std::size_t replica = masters_; replica != members_; ++replica)
        follow(replica, replica % masters_);
    if (what() == kind::sentinel)
        start_sentinels();
    await_order();
}

route_table& deployment::add_routes() {
    return routes_.emplace_back(folder_ / fmt::format("{}.routes", routes_.size()));
}

route_table& deployment::add_client_routes() {
    route_table& added = add_routes();
    for (const redis_server& each : servers)
        added.to(each.port());
    return added;
}

void deployment::route(std::size_t from, std::size_t to, fault_proxy::flow mode) {
    routes_.at(from).to(servers[to].port()).traffic(mode);
    if (what() == kind::cluster)
        routes_[from].to(bus_ports_[to]).traffic(mode);
}

void deployment::isolate(std::size_t server, fault_proxy::flow mode) {
    for (std::size_t other = 0; other != servers.size(); ++other) {
        if (other != server) {
            route(server, other, mode);
            route(other, server, mode);
        }
    }
}

void deployment::add_server(words arguments) {
    if (!layout_.is_routed) {
        servers.emplace_back(std::move(arguments));
        return;
    }
    route_table& own = add_routes();
    for (const redis_server& each : servers) // A Sentinel connects as soon as it starts.
        own.to(each.port());
    servers.emplace_back(std::move(arguments), redis_server::clock::real, own.launcher());
    isolate(servers.size() - 1, fault_proxy::flow::pass);
}

std::string deployment::id_of(std::size_t server) const {
    return servers[server].command({"CLUSTER", "MYID"});
}

void deployment::form_cluster() {
    for (std::size_t each = 0; each != members_; ++each) {
        run(servers[each], {"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(each + 1)});
        if (each < masters_) {
            run(servers[each],
                {"CLUSTER", "ADDSLOTSRANGE", std::to_string(hash_slots * each / masters_),
                 std::to_string((hash_slots * (each + 1) / masters_) - 1)});
        }
        for (std::size_t other = 0; other != each; ++other) {
            run(servers[each],
                {"CLUSTER", "MEET", "127.0.0.1", std::to_string(servers[other].port()),
                 std::to_string(bus_ports_[other])});
        }
    }
}

void deployment::follow(std::size_t replica, std::size_t master) const {
    const words command = what() == kind::cluster ? words{"CLUSTER", "REPLICATE", id_of(master)}
                                                  : words{"REPLICAOF", "127.0.0.1",
                                                          std::to_string(servers[master].port())};
    await("a replica that knows its master",
          [&] { return servers[replica].command(command).starts_with("OK"); });
}

void deployment::start_sentinels() {
    await_order(); // Or they would look for the replicas again only after ten seconds.
    while (servers.size() != members_ + sentinels) {
        const std::string file = folder_ / fmt::format("{}.conf", servers.size());
        std::ofstream{file} << fmt::format("sentinel monitor locks 127.0.0.1 {} 2\n"
                                           "sentinel down-after-milliseconds locks {}\n"
                                           "sentinel failover-timeout locks 3000\n",
                                           servers[0].port(), layout_.patience.count());
        add_server({file, "--sentinel"});
    }
}

std::string deployment::address() const {
    if (what() != kind::sentinel)
        return servers[0].address();
    return fmt::format("redis+sentinel://{},{},{}/locks", servers[members_].address(),
                       servers[members_ + 1].address(), servers[members_ + 2].address());
}

std::size_t deployment::master(std::size_t slot) const {
    const auto is_master = [&](std::size_t each) {
        if (what() != kind::cluster)
            return servers[each].info("role") == "master";
        std::istringstream lines{servers[each].command({"CLUSTER", "NODES"})};
        std::string line;
        while (std::getline(lines, line) && line.find("myself,master") == std::string::npos) {
        }
        std::istringstream ranges{line.substr(std::min(line.find("connected"), line.size()))};
        ranges >> line;
        for (std::size_t first = 0; ranges >> first;) {
            std::size_t last = first;
            if (ranges.peek() == '-')
                ranges.ignore() >> last;
            if (first <= slot && slot <= last)
                return true;
        }
        return false;
    };
    return *std::ranges::find_if(
        std::views::iota(std::size_t{0}, members_ + 1),
        [&](std::size_t each) { return each == members_ || is_master(each); });
}

std::size_t deployment::replica_of(std::size_t master) const {
    for (std::size_t each = 0; each != members_; ++each) {
        if (servers[each].info("master_port") == std::to_string(servers[master].port()))
            return each;
    }
    throw std::runtime_error{"the master has no replica"};
}

bool deployment::is_in_order() const {
    std::size_t in_step = 0;
    for (const redis_server& each : servers | std::views::take(members_)) {
        in_step += each.info("master_link_status") == "up" ? 1U : 0U;
        if (what() != kind::cluster)
            continue;
        const std::string nodes = each.command({"CLUSTER", "NODES"});
        std::size_t replicas = 0;
        for (std::size_t at = 0; (at = nodes.find("slave ", at + 1)) != std::string::npos;)
            ++replicas;
        if (replicas != members_ - masters_ || nodes.find("fail") != std::string::npos ||
            each.command({"CLUSTER", "INFO"}).find("cluster_state:ok") == std::string::npos)
            return false;
    }
    return in_step == members_ - masters_ &&
           std::ranges::all_of(servers | std::views::drop(members_), [&](const redis_server& each) {
               const std::string known = each.info("master0");
               return known.find("status=ok,address=" + servers.at(master()).address()) !=
                          std::string::npos &&
                      known.ends_with(
                          fmt::format("slaves={},sentinels={}", layout_.replicas, sentinels));
           });
}

void deployment::await_order() const {
    await("servers in working order", [&] { return is_in_order(); });
}

void deployment::fail_over(std::size_t slot, bool by_force) const {
    const std::size_t old = master(slot);
    if (what() == kind::cluster) {
        run(servers[replica_of(old)],
            by_force ? words{"CLUSTER", "FAILOVER", "TAKEOVER"} : words{"CLUSTER", "FAILOVER"});
        return await("a new master",
                     [&] { return master(slot) != old && master(slot) != members_; });
    }
    const redis_server& sentinel = servers[members_];
    await("a failover",
          [&] { return sentinel.command({"SENTINEL", "FAILOVER", "locks"}) == "OK"; });
    await("a new master", [&] {
        return sentinel.info("master0").find(servers[old].address()) == std::string::npos;
    });
}

void deployment::start_migration(std::size_t slot, std::size_t from, std::size_t to) const {
    run(servers[to], {"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", id_of(from)});
    run(servers[from], {"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", id_of(to)});
}

void deployment::move_keys(std::size_t slot, std::size_t from, std::size_t to,
                           bool only_locks) const {
    std::istringstream keys{
        servers[from].command({"CLUSTER", "GETKEYSINSLOT", std::to_string(slot), "10000"})};
    for (std::string key; std::getline(keys, key);) {
        if (!only_locks || key.find("__redlock__") == std::string::npos)
            run(servers[from], {"MIGRATE", "127.0.0.1", std::to_string(servers[to].port()), key,
                                "0", "10000", "REPLACE"});
    }
}

void deployment::complete_migration(std::size_t slot, std::size_t from, std::size_t to) const {
    move_keys(slot, from, to);
    for (const std::size_t each : {to, from})
        run(servers[each], {"CLUSTER", "SETSLOT", std::to_string(slot), "NODE", id_of(to)});
}

void deployment::abort_migration(std::size_t slot, std::size_t from, std::size_t to) const {
    for (const std::size_t each : {to, from})
        run(servers[each], {"CLUSTER", "SETSLOT", std::to_string(slot), "STABLE"});
}

} // namespace redlock::support
