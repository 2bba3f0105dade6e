// Very many leases or waiters, while the nodes fail or all locks come free at once.

#include "crowd.hpp"
#include "subjects.hpp"

namespace redlock::bench {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

/// Two clients of the servers, once those vote.
struct two_clients {
    explicit two_clients(const support::redis_servers& servers)
        : locks{{.nodes = servers.addresses()}}, rival{{.nodes = servers.addresses()}} {
        for (blocking_client* each : {&locks, &rival})
            await_votes(each->async(), [] { sleep_for(1ms); });
    }

    blocking_client locks;
    blocking_client rival;
};

/// In percent of a core.
double load_during(interval length, const std::function<interval()>& cpu) {
    const interval before = cpu();
    sleep_for(length);
    return 100 * (cpu() - before) / length;
}

overload_figures cut_connections(const support::redis_servers& servers) {
    constexpr std::size_t size = 100'000;
    two_clients both{servers};
    crowd holders{both.locks.async(), {}, "cut:", size};
    holders.await_all();
    const interval cpu = process_cpu();
    const clock::time_point start = clock::now();
    for (; clock::now() - start < 15s; sleep_for(200ms)) {
        for (const support::redis_server& each : servers)
            each.command({"CLIENT", "KILL", "TYPE", "normal"});
    }
    const double load = 100 * (process_cpu() - cpu) / (clock::now() - start);
    return {"cut-connections", size, holders.let_go(), "client_percent", load};
}

/// The first renewals fall due during the freeze.
overload_figures freeze_majority(const support::redis_servers& servers) {
    constexpr std::size_t size = 10'000;
    two_clients both{servers};
    crowd holders{both.locks.async(), {}, "frozen:", size};
    holders.await_all();
    sleep_for(3s);
    servers[0].freeze();
    servers[1].freeze();
    const double load = load_during(3s, [&] { return cpu_of(servers[2]); });
    servers[0].thaw();
    servers[1].thaw();
    sleep_for(5s);
    return {"frozen-majority", size, holders.let_go(), "third_node_percent", load};
}

overload_figures release_together(const support::redis_servers& servers) {
    constexpr std::size_t size = 100'000;
    two_clients both{servers};
    crowd holders{both.rival.async(), {}, "together:", size};
    holders.await_all();
    crowd waiters{both.locks.async(), {}, "together:", size};
    sleep_for(3s);
    const clock::time_point start = clock::now();
    std::size_t failures = both.locks.try_acquire("free").valid() ? 0 : 1;
    const interval took = clock::now() - start;
    failures += holders.let_go();
    waiters.await_all();
    sleep_for(5s);
    return {"released-together", size, failures + waiters.let_go(), "free_try_ms", took / 1ms};
}

void outage_and_recovery(support::redis_servers& servers, const overload_report& report) {
    constexpr std::size_t size = 10'000;
    two_clients both{servers};
    std::ranges::for_each(servers, &support::redis_server::kill);
    crowd waiters{both.locks.async(), {}, "outage:", size};
    sleep_for(1s);
    const double load = load_during(5s, process_cpu);
    std::ranges::for_each(servers, &support::redis_server::start);
    sleep_for(9s); // Of the 10 s for which they do not vote.
    const double commands = std::stod(servers[0].info("total_commands_processed"));
    waiters.await_all();
    const std::size_t failures = waiters.let_go();
    report({"outage", size, failures, "client_percent", load});
    report({"recovery", size, failures, "node_commands", commands});
}

} // namespace

void run_overload(const overload_report& report) {
    support::redis_servers servers{3};
    report(cut_connections(servers));
    report(freeze_majority(servers));
    report(release_together(servers));
    outage_and_recovery(servers, report);
}

} // namespace redlock::bench
