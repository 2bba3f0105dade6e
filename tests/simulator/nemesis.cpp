#include "simulator/nemesis.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>

namespace redlock::sim {

using namespace std::chrono_literals;

nemesis::nemesis(scene& where, std::deque<worker>& workers)
    : scene_{&where},
      workers_{&workers},
      snapshots_(where.all.nodes.size()),
      longest_gap_{where.max_ttl * where.dice.one_of({1, 2, 4}) / 2} {
    support::dice& dice = where.dice;
    for (const fault kind : {&nemesis::crash, &nemesis::restart_from_snapshot, &nemesis::roll,
                             &nemesis::flush, &nemesis::evict, &nemesis::fail_over}) {
        if (dice.one_in(5))
            faults_.push_back(kind);
    }
    nodes_forget_ = !faults_.empty();
    const auto uses = [&](fault kind) { return std::ranges::count(faults_, kind) != 0; };
    for (server& node : where.all.nodes) {
        fake_server::configuration& config = node.redis().config;
        config.evicting = uses(&nemesis::evict);
        config.has_replicas = uses(&nemesis::fail_over);
        // The promise does not cover those two without INFO.
        config.info_denied = !config.evicting && !config.has_replicas && dice.one_in(16);
    }

    faults_.push_back(&nemesis::partition);
    for (const fault kind : {&nemesis::freeze, &nemesis::fill, &nemesis::delay, &nemesis::reset,
                             &nemesis::lose_notices, &nemesis::flush_scripts, &nemesis::replace,
                             &nemesis::pause, &nemesis::step_wall_clock}) {
        if (dice.one_in(3))
            faults_.push_back(kind);
    }
}

void nemesis::start() {
    scene_->all.after(scene_->dice.between(0s, longest_gap_), [this] {
        if (!scene_->calm) {
            strike();
            start();
        }
    });
}

void nemesis::strike() {
    support::dice& dice = scene_->dice;
    if (dice.one_in(3))
        take_snapshots();
    const std::size_t all = scene_->all.nodes.size();
    const nodes hit =
        dice.sample(dice.one_of<std::size_t>({1, 1, (all + 1) / 2, 1 + dice.below(all)}), all);
    // Faults matter most to whoever holds a lock.
    const auto holder = std::ranges::find_if(*workers_, &worker::holding);
    worker& victim = holder != workers_->end() && dice.one_in(2)
                         ? *holder
                         : (*workers_)[dice.below(workers_->size())];
    (this->*faults_[dice.below(faults_.size())])(hit, victim);
}

void nemesis::note(const std::string& what, const nodes& hit, time length) {
    const time now = scene_->all.now();
    scene_->record.faults.push_back({fmt::format("{} {}", what, hit), now, now + length});
}

time nemesis::some_time() {
    return scene_->dice.between(0s, scene_->dice.one_of({longest_fault() / 40, longest_fault()}));
}

void nemesis::heal_after(const std::string& what, const nodes& hit,
                         std::function<void(std::size_t)> heal) {
    const time length = some_time();
    note(what, hit, length);
    scene_->all.after(length, [hit, heal = std::move(heal)] { std::ranges::for_each(hit, heal); });
}

void nemesis::take_snapshots() {
    for (std::size_t node = 0; node != snapshots_.size(); ++node)
        snapshots_[node] = scene_->all.nodes[node].redis().keys();
}

void nemesis::crash(const nodes& hit, worker&) {
    for (const std::size_t node : hit)
        scene_->all.nodes[node].kill();
    heal_after("crash", hit, [this](std::size_t node) { scene_->all.nodes[node].restart(); });
}

void nemesis::restart_from_snapshot(const nodes& hit, worker&) {
    note("restart from a snapshot", hit);
    for (const std::size_t node : hit)
        scene_->all.nodes[node].restart(snapshots_[node]);
}

void nemesis::roll(const nodes& hit, worker&) {
    const time length = some_time();
    note("rolling restart", hit, length);
    for (std::int64_t turn = 0; const std::size_t node : hit)
        scene_->all.after(length * ++turn / std::ssize(hit),
                          [this, node] { scene_->all.nodes[node].restart(); });
}

void nemesis::flush(const nodes& hit, worker&) {
    note("flush", hit);
    for (const std::size_t node : hit)
        scene_->all.nodes[node].redis().execute({"FLUSHALL"});
}

void nemesis::evict(const nodes& hit, worker&) {
    note("evict", hit);
    for (const std::size_t node : hit) {
        for (const char* key : {"lock", "other", "pool:__slot__:0", "lock:__redlock__:queue",
                                "lock:__redlock__:terms", "__redlock__:waiting",
                                "__redlock__:marker", "__redlock__:fences"}) {
            if (scene_->dice.one_in(2))
                scene_->all.nodes[node].redis().evict(key);
        }
    }
}

/// Either another process takes the address, or the same one comes back with its connections.
void nemesis::fail_over(const nodes& hit, worker&) {
    note("fail over", hit);
    for (const std::size_t node : hit) {
        if (scene_->dice.one_in(2))
            scene_->all.nodes[node].restart();
        scene_->all.nodes[node].redis().fail_back(snapshots_[node]);
    }
}

void nemesis::freeze(const nodes& hit, worker&) {
    for (const std::size_t node : hit)
        scene_->all.nodes[node].frozen = true;
    heal_after("freeze", hit, [this](std::size_t node) { scene_->all.nodes[node].frozen = false; });
}

void nemesis::fill(const nodes& hit, worker&) {
    for (const std::size_t node : hit)
        scene_->all.nodes[node].redis().config.full = true;
    heal_after("out of memory", hit,
               [this](std::size_t node) { scene_->all.nodes[node].redis().config.full = false; });
}

void nemesis::partition(const nodes& hit, worker& victim) {
    client& who = victim.process();
    const std::size_t directions = 1 + scene_->dice.below(3);
    for (const std::size_t node : hit) {
        who.routes[node].holds_requests = (directions & 1U) != 0;
        who.routes[node].holds_replies = (directions & 2U) != 0;
    }
    heal_after(fmt::format("partition (directions {}) of {} from", directions, who.ip()), hit,
               [&who](std::size_t node) {
                   who.routes[node].holds_requests = who.routes[node].holds_replies = false;
               });
}

void nemesis::delay(const nodes& hit, worker& victim) {
    client& who = victim.process();
    for (const std::size_t node : hit)
        who.routes[node].latency = scene_->dice.between(0s, scene_->max_ttl);
    heal_after("delay of " + who.ip() + " to", hit, [this, &who](std::size_t node) {
        who.routes[node].latency = scene_->usual_latency();
    });
}

void nemesis::reset(const nodes& hit, worker& victim) {
    note("reset of " + victim.process().ip() + " to", hit);
    for (const std::size_t node : hit)
        scene_->all.reset(victim.process(),
                          node + (scene_->dice.below(2) * scene_->all.nodes.size()));
}

void nemesis::lose_notices(const nodes& hit, worker& victim) {
    client& who = victim.process();
    for (const std::size_t node : hit)
        who.routes[node].loses_notices = true;
    heal_after("lost notices to " + who.ip() + " from", hit,
               [&who](std::size_t node) { who.routes[node].loses_notices = false; });
}

void nemesis::flush_scripts(const nodes& hit, worker&) {
    note("flush scripts", hit);
    for (const std::size_t node : hit)
        scene_->all.nodes[node].redis().execute({"SCRIPT", "FLUSH"});
}

void nemesis::replace(const nodes&, worker& victim) {
    const bool killed = !scene_->dice.one_in(3);
    note((killed ? "kill " : "close ") + victim.process().ip(), {});
    victim.replace(killed);
}

void nemesis::pause(const nodes&, worker& victim) {
    client& who = victim.process();
    who.paused = true;
    heal_after("pause " + who.ip(), {0}, [this, &who, &victim](std::size_t) {
        if (&victim.process() == &who) { // Or it was killed meanwhile.
            who.paused = false;
            who.resumed_at = scene_->all.now();
        }
    });
}

/// Once nodes forget their counters, fences need the wall clocks to be within max_ttl.
void nemesis::step_wall_clock(const nodes&, worker& victim) {
    const time most = nodes_forget_ ? scene_->max_ttl * 4 / 10 : 1h;
    note("step the wall clock of " + victim.process().ip(), {});
    victim.process().wall_step = scene_->dice.between(-most, most);
}

} // namespace redlock::sim
