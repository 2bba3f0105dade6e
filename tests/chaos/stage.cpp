#include "chaos/stage.hpp"

#include "support/wait_until.hpp"
#include "wire/keys.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

namespace redlock::chaos {

using namespace std::chrono_literals;
using checker::history;

stage::stage(chaos::servers& all, stage_settings given)
    : servers{all},
      settings{std::move(given)},
      dice{settings.seed},
      key_prefix_{fmt::format("chaos{}:", settings.seed)} {}

stage::~stage() {
    for (actor& each : actors)
        kill(each);
}

actor& stage::add_actor() {
    actor& added = actors.emplace_back();
    added.name = std::string(1, static_cast<char>('A' + actors.size() - 1));
    if (deployed)
        added.routes_to_deployment = &deployed->add_client_routes();
    for (std::size_t node = 0; !deployed && node != node_count; ++node)
        added.routes.emplace_back(servers[node]->port());
    return added;
}

void stage::start(actor& who) {
    support::words command{settings.worker_program,
                           std::to_string(dice.below(1'000'000)),
                           key_prefix_,
                           std::to_string(who.max_ttl.value_or(settings.max_ttl).count()),
                           settings.restart_guard ? "guarded" : "unguarded",
                           settings.workload,
                           std::to_string(who.clock_ahead.count())};
    if (deployed) {
        const support::words launcher = who.routes_to_deployment->launcher();
        command.insert(command.begin(), launcher.begin(), launcher.end());
        command.push_back(deployed->address() + settings.parameters);
    }
    for (std::size_t node = 0; !deployed && node != who.listed; ++node)
        command.push_back(who.routes[node].address() + settings.parameters);
    who.process = std::make_unique<support::process>(command, support::process::output::captured);
    if (!who.process->read_line()) // From its first line on, it handles signals.
        throw std::runtime_error{"cannot start " + settings.worker_program.string()};
    who.reader = std::thread{[this, &who] {
        while (const auto line = who.process->read_line())
            log.hear(who.name, *line);
    }};
}

void stage::kill(actor& who) {
    if (who.reader.joinable()) {
        who.process->signal(SIGKILL);
        who.reader.join();
    }
    who.process.reset();
}

void stage::stop(actor& who) {
    who.process->signal(SIGTERM);
    who.reader.join();
    if (const int status = who.process->wait(); status != 0)
        complain(fmt::format("{} exited with status {}", who.name, status));
}

void stage::start_usual_actors() {
    while (actors.size() != 3)
        start(add_actor());
    demand_grant("at the start");
}

checker::time stage::patience() const {
    return (2 * settings.max_ttl) + (deployed ? 30s : 4s); // An election may take several tries.
}

std::size_t stage::hash_slot() const {
    return wire::hash_slot_of(wire::partition_of(key_prefix_ + "lock"));
}

std::string stage::await_grant(checker::time since) {
    std::string holder;
    const auto granted = [&](const history& so_far) {
        if (!so_far.tenures.empty() && so_far.tenures.back().from >= since &&
            so_far.tenures.back().until > so_far.tenures.back().from)
            holder = so_far.tenures.back().worker;
        return !holder.empty();
    };
    const auto limit = std::chrono::ceil<std::chrono::milliseconds>(patience());
    return support::wait_until([&] { return log.with_history(granted); }, limit) ? holder : "";
}

actor& stage::next_holder() {
    const auto holder = std::ranges::find(actors, demand_grant("before a fault"), &actor::name);
    return holder != actors.end() ? *holder : actors.front();
}

std::string stage::demand_grant(const std::string& occasion, const std::function<void()>& first) {
    const checker::time from = log.now();
    log.with_history([&](history& so_far) {
        so_far.demands.push_back({"lock", occasion, from, from + patience()});
    });
    first();
    return await_grant(from);
}

void stage::fault(const std::string& what, const std::function<void()>& during) {
    const checker::time from = log.now();
    during();
    log.with_history([&](history& so_far) { so_far.faults.push_back({what, from, log.now()}); });
}

void stage::complain(const std::string& text) {
    log.with_history([&](history& so_far) { so_far.complaints.push_back(text); });
}

std::vector<std::string> stage::keys_on_nodes() const {
    std::vector<std::string> keys;
    if (deployed) {
        const support::redis_server& master = deployed->servers.at(deployed->master(hash_slot()));
        if (!master.command({"KEYS", "*:lock"}).empty())
            keys.emplace_back("lock on the master");
        return keys;
    }
    for (std::size_t node = 0; node != node_count; ++node) {
        for (const char* name :
             {"lock", "other", "lock:__slot__:0", "lock:__slot__:1", "lock:__redlock__:queue"}) {
            if (servers[node]->command({"EXISTS", key_prefix_ + name}) != "0")
                keys.push_back(fmt::format("{} on n{}", name, node + 1));
        }
    }
    return keys;
}

history stage::finish() {
    // What a fault stranded has expired by then, so any key that remains was not unlocked.
    std::this_thread::sleep_for(settings.max_ttl * 3 / 2);
    for (const actor& each : actors)
        each.process->signal(SIGTERM);
    for (actor& each : actors)
        stop(each);
    history whole = log.with_history([](const history& all) { return all; });
    whole.keys_left = keys_on_nodes();
    whole.length = log.now();
    clean_up();
    return whole;
}

} // namespace redlock::chaos
