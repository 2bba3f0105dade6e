#include "simulator/nemesis.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>

namespace redlock::sim {

using namespace std::literals;

namespace {

constexpr const char* marker = "__redlock__:marker";

/// From this run of the server.
bool has_marker(fake_server& redis) {
    return redis.execute({"HGET", marker, "run_id"}).text == redis.run_id();
}

/// A client may list fewer nodes than there are.
route& route_of(client& who, std::size_t node) {
    return who.routes[node % who.routes.size()];
}

} // namespace

nemesis::nemesis(scene& where, std::deque<worker>& workers)
    : scene_{&where},
      workers_{&workers},
      snapshots_(where.all.nodes.size()),
      longest_gap_{where.max_ttl * where.dice.one_of({1, 2, 4}) / 2} {
    if (where.pace == pace::orderly) {
        faults_ = {&nemesis::drain};
        where.on_call_for_names = [this](worker& who) { drain_soon(who); };
        return;
    }
    choose_faults();
    if (where.pace == pace::tight) {
        where.on_release = [this, odds = where.dice.one_of({4U, 16U, 64U})](worker& who) {
            if (!scene_->calm && scene_->dice.one_in(odds))
                strike_hand_off(who);
        };
    }
}

void nemesis::drain_soon(worker& victim) {
    if (!scene_->dice.one_in(3))
        return;
    scene_->all.after(scene_->dice.between(0s, 10ms), [this, &victim] {
        if (!scene_->calm)
            drain({}, victim);
    });
}

/// A pause comes before the engine has seen the release. Other faults meet it on its way.
void nemesis::strike_hand_off(worker& releasing) {
    if (uses(&nemesis::pause) && scene_->dice.one_in(2))
        pause_for(scene_->dice.one_in(2) ? some_time() : scene_->dice.between(0s, 40ms), releasing);
    else
        strike_within(scene_->usual_latency());
}

/// A tight run is short, so it has only a few kinds.
void nemesis::choose_faults() {
    using self = nemesis;
    support::dice& dice = scene_->dice;
    const auto choose = [&](std::size_t one_in, std::initializer_list<fault> kinds) {
        for (const fault kind : kinds) {
            if (dice.one_in(scene_->is_relaxed() ? one_in : 10))
                faults_.push_back(kind);
        }
    };
    choose(scene_->dissent == dissent::max_ttls ? 2 : 6,
           {&self::crash, &self::restart_from_snapshot, &self::roll, &self::flush, &self::wipe,
            &self::evict, &self::fail_over});
    if (!scene_->is_relaxed()) // These can leave a queue as it was.
        choose(10, {&self::wipe, &self::evict, &self::fail_over});
    const bool nodes_forget = !faults_.empty();
    if (!nodes_forget)
        choose(2, {&self::set_clocks_back, &self::set_clocks_back});
    choose(5, {&self::step_node_clock});
    // Once nodes forget their counters, fences need their clocks to be within max_ttl.
    if (nodes_forget && (uses(&self::step_node_clock) || scene_->options.drift_factor > 0.01))
        scene_->has_fences = false;

    choose(3, {&self::freeze, &self::fill, &self::lose_notices, &self::flush_scripts,
               &self::replace, &self::pause, &self::step_wall_clock});
    if (!scene_->is_relaxed() && dice.one_in(5))
        faults_.push_back(&self::pause);
    choose(6, {&self::delay_notices, &self::hide_subscribers, &self::drain});
    if (!scene_->needs_common_node())
        choose(3, {&self::delay, &self::reset});
    if (scene_->is_relaxed() || faults_.empty() || dice.one_in(3))
        faults_.push_back(scene_->needs_common_node() ? &self::replace : &self::partition);
    if (!scene_->is_relaxed() && scene_->options.drift_factor <= 0.01 && !uses(&self::pause))
        least_step_ = scene_->max_ttl + scene_->node_timeout;
    configure_nodes();
}

bool nemesis::uses(fault kind) const {
    return std::ranges::count(faults_, kind) != 0;
}

void nemesis::configure_nodes() {
    support::dice& dice = scene_->dice;
    const auto denials = dice.one_of({1U, 16U, 16U, 16U});
    for (server& node : scene_->all.nodes) {
        fake_server::configuration& config = node.redis().config;
        config.evicting = uses(&nemesis::evict);
        config.has_replicas = uses(&nemesis::fail_over);
        // The promise does not cover those two without INFO.
        config.info_denied = !config.evicting && !config.has_replicas && dice.one_in(16);
        config.info_denied_to_scripts = dice.one_in(denials);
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

void nemesis::strike_within(time limit) {
    scene_->all.after(scene_->dice.between(0s, limit), [this] {
        if (!scene_->calm)
            strike();
    });
}

void nemesis::strike() {
    support::dice& dice = scene_->dice;
    if (!scene_->is_relaxed() || dice.one_in(3))
        take_snapshots();
    const std::size_t all = scene_->all.nodes.size();
    nodes hit =
        dice.sample(dice.one_of<std::size_t>({1, 1, (all + 1) / 2, 1 + dice.below(all)}), all);
    if (scene_->needs_common_node())
        std::erase(hit, 0);
    // Faults matter most to whoever holds a lock.
    const auto holder = std::ranges::find_if(*workers_, &worker::holding);
    worker& victim = holder != workers_->end() && dice.one_in(2)
                         ? *holder
                         : (*workers_)[dice.below(workers_->size())];
    if (dice.one_in(3)) // Many a fault is harmless until a second one comes.
        strike_within(scene_->max_ttl / 4);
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

server& nemesis::forgetful(std::size_t node) {
    scene_->audit.note_forgetting(node);
    return scene_->all.nodes[node];
}

/// The promise does not cover keys that are deleted during a server's first handshakes.
bool nemesis::is_past_handshakes() {
    const auto is_connecting = [](worker& each) {
        return std::ranges::count(each.process().engine().statuses(), node_state::connecting,
                                  &core::node_status::state) != 0;
    };
    is_past_handshakes_ = is_past_handshakes_ || std::ranges::none_of(*workers_, is_connecting);
    return is_past_handshakes_;
}

void nemesis::crash(const nodes& hit, worker&) {
    for (const std::size_t node : hit)
        scene_->all.nodes[node].kill();
    heal_after("crash", hit, [this](std::size_t node) { forgetful(node).restart(); });
}

void nemesis::restart_from_snapshot(const nodes& hit, worker&) {
    note("restart from a snapshot", hit);
    for (const std::size_t node : hit)
        forgetful(node).restart(snapshots_[node]);
}

void nemesis::roll(const nodes& hit, worker&) {
    const time length = some_time();
    note("rolling restart", hit, length);
    for (std::int64_t turn = 0; const std::size_t node : hit)
        scene_->all.after(length * ++turn / std::ssize(hit),
                          [this, node] { forgetful(node).restart(); });
}

void nemesis::flush(const nodes& hit, worker&) {
    note("flush", hit);
    for (const std::size_t node : hit) {
        // A script that is denied INFO gets a text that its caller has read earlier.
        if (!scene_->all.nodes[node].redis().config.info_denied_to_scripts || is_past_handshakes())
            forgetful(node).redis().execute({"FLUSHALL"});
    }
}

/// Perhaps by a script that deletes key after key, and has yet to reach the queues.
void nemesis::wipe(const nodes& hit, worker&) {
    note("wipe", hit);
    const bool is_whole = scene_->dice.one_in(2);
    for (const std::size_t node : hit) {
        if (!has_marker(scene_->all.nodes[node].redis()) || !is_past_handshakes())
            continue;
        fake_server& redis = forgetful(node).redis();
        if (is_whole)
            redis.wipe();
        else
            redis.execute({"DEL", marker, "lock", "other"});
    }
}

void nemesis::evict(const nodes& hit, worker&) {
    note("evict", hit);
    const auto odds = scene_->dice.one_of({2U, 16U});
    for (const std::size_t node : hit) {
        for (const char* key :
             {"lock", "other", "pool:__slot__:0", "lock:__redlock__:queue",
              "lock:__redlock__:terms", "__redlock__:waiting", "__redlock__:marker",
              "__redlock__:fences", "__redlock__:group:", "pool"}) {
            if (scene_->dice.one_in(key == "lock"sv ? 2 : odds) &&
                scene_->all.nodes[node].redis().keys().contains(key))
                forgetful(node).redis().evict(key);
        }
    }
}

/// Either another process takes the address, or the same one comes back with its connections.
void nemesis::fail_over(const nodes& hit, worker&) {
    note("fail over", hit);
    for (const std::size_t node : hit) {
        server& replaced = forgetful(node);
        if (scene_->dice.one_in(3))
            replaced.restart();
        replaced.redis().fail_back(snapshots_[node]);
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
        route_of(who, node).holds_requests = (directions & 1U) != 0;
        route_of(who, node).holds_replies = (directions & 2U) != 0;
    }
    heal_after(fmt::format("partition (directions {}) of {} from", directions, who.ip()), hit,
               [&who](std::size_t node) {
                   route_of(who, node).holds_requests = route_of(who, node).holds_replies = false;
               });
}

void nemesis::delay(const nodes& hit, worker& victim) {
    client& who = victim.process();
    for (const std::size_t node : hit)
        route_of(who, node).latency = scene_->dice.between(0s, scene_->max_ttl);
    heal_after("delay of " + who.ip() + " to", hit, [this, &who](std::size_t node) {
        route_of(who, node).latency = scene_->usual_latency();
    });
}

void nemesis::reset(const nodes& hit, worker& victim) {
    note("reset of " + victim.process().ip() + " to", hit);
    for (const std::size_t node : hit)
        scene_->all.reset(victim.process(),
                          node + (scene_->dice.below(2) * victim.process().routes.size()));
}

void nemesis::lose_notices(const nodes& hit, worker& victim) {
    client& who = victim.process();
    for (const std::size_t node : hit)
        route_of(who, node).loses_notices = true;
    heal_after("lost notices to " + who.ip() + " from", hit,
               [&who](std::size_t node) { route_of(who, node).loses_notices = false; });
}

void nemesis::delay_notices(const nodes& hit, worker& victim) {
    client& who = victim.process();
    for (const std::size_t node : hit)
        route_of(who, node).notice_delay = scene_->dice.between(0s, 30ms);
    heal_after("late notices to " + who.ip() + " from", hit,
               [&who](std::size_t node) { route_of(who, node).notice_delay = {}; });
}

/// As when they are on a replica: they hear what is published, and are not counted.
void nemesis::hide_subscribers(const nodes& hit, worker&) {
    const auto hide = [this](std::size_t node, bool are_hidden) {
        scene_->all.nodes[node].redis().config.subscribers_elsewhere = are_hidden;
    };
    for (const std::size_t node : hit)
        hide(node, true);
    heal_after("uncounted subscribers", hit, [hide](std::size_t node) { hide(node, false); });
}

void nemesis::flush_scripts(const nodes& hit, worker&) {
    note("flush scripts", hit);
    for (const std::size_t node : hit)
        scene_->all.nodes[node].redis().execute({"SCRIPT", "FLUSH"});
}

void nemesis::replace(const nodes&, worker& victim) {
    const bool killed = !scene_->dice.one_in(3);
    note((killed ? "kill " : "close ") + victim.process().ip(), {});
    victim.stop(killed);
    victim.start();
}

void nemesis::drain(const nodes&, worker& victim) {
    if (victim.process().paused)
        return;
    note("drain " + victim.process().ip(), {});
    victim.drain();
    victim.start();
}

void nemesis::pause(const nodes&, worker& victim) {
    pause_for(some_time(), victim);
}

void nemesis::pause_for(time length, worker& victim) {
    client& who = victim.process();
    who.paused = true;
    note("pause " + who.ip(), {}, length);
    scene_->all.after(length, [this, &who, &victim] {
        if (&victim.process() == &who) { // Or it was killed meanwhile.
            who.paused = false;
            who.resumed_at = scene_->all.now();
        }
    });
}

void nemesis::step_wall_clock(const nodes&, worker& victim) {
    note("step the wall clock of " + victim.process().ip(), {});
    victim.process().wall_step = scene_->dice.between(-24h, 24h);
}

/// The promise does not cover a client that connects before any other has seen a step forward. So
/// this records the step on the node, as a health check just after it would.
void nemesis::step_node_clock(const nodes& hit, worker&) {
    const bool forward = !scene_->dice.one_in(4);
    note(forward ? "step forward the clock of" : "step back the clock of", hit);
    for (const std::size_t index : hit) {
        server& node = scene_->all.nodes[index];
        if (!has_marker(node.redis()))
            continue;
        if (forward)
            forgetful(index).clock.offset += least_step_ * scene_->dice.one_of({1, 1, 100});
        else
            node.clock.offset -= scene_->max_ttl / 8;
        const std::int64_t now = node.clock.read(scene_->all.now()) / 1ms;
        if (forward) {
            const bool full = std::exchange(node.redis().config.full, false);
            node.redis().execute({"HSET", marker, "step_seen", std::to_string(now), "step_after",
                                  std::to_string(now - 1000)});
            node.redis().config.full = full;
        }
    }
}

/// The fences that clients then propose are too low, and only the counters keep them in order.
void nemesis::set_clocks_back(const nodes&, worker&) {
    note("step back every node's clock", {});
    for (server& node : scene_->all.nodes)
        node.clock.offset -= scene_->max_ttl / 8;
}

} // namespace redlock::sim
