#include "simulator/failovers.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>

namespace redlock::sim {

using namespace std::chrono_literals;

failovers::failovers(scene& where, std::deque<worker>& workers)
    : scene_{&where}, group_{&where.group.value()}, workers_{&workers} {
    const bool clients_run_info = where.dice.one_in(4);
    for (server& each : where.all.nodes)
        each.redis().config.info_denied_to_scripts = clients_run_info;
}

time failovers::pause() const {
    return scene_->max_ttl + 5s;
}

void failovers::strike() {
    constexpr std::array kinds{&failovers::crash,
                               &failovers::freeze,
                               &failovers::partition,
                               &failovers::partition,
                               &failovers::take_over,
                               &failovers::fail_back,
                               &failovers::disturb_witnesses,
                               &failovers::migrate};
    const bool is_cluster = group_->kind() == witness_kind::cluster_nodes;
    is_cut_.assign(scene_->all.nodes.size(), false);
    disturb_a_worker();
    (this->*kinds.at(scene_->dice.below(kinds.size() - (is_cluster ? 0 : 1))))();
    heal();
}

std::size_t failovers::some_replica() const {
    const std::size_t members = group_->members();
    return (group_->master() + 1 + scene_->dice.below(members - 1)) % members;
}

/// Often long enough for a new master to vote.
time failovers::some_time() const {
    return scene_->dice.between(0s, scene_->dice.one_of<time>({1s, 2 * pause(), 2 * pause()}));
}

void failovers::note(const std::string& what) const {
    scene_->record.faults.push_back({fmt::format("{} (master {})", what, group_->master()),
                                     scene_->all.now(), scene_->all.now()});
}

/// A client that is new knows nothing of earlier masters, and one that wakes has stale answers.
void failovers::disturb_a_worker() {
    scene_->all.after(scene_->dice.between(0s, pause()), [this] {
        worker& victim = workers_->back();
        if (scene_->calm || victim.process().paused)
            return;
        if (scene_->dice.one_in(2)) {
            victim.stop(scene_->dice.one_in(2));
            return victim.start();
        }
        victim.process().paused = true;
        scene_->all.after(scene_->dice.between(0s, pause() / 2), [this, &who = victim.process()] {
            who.paused = false;
            who.resumed_at = scene_->all.now();
        });
    });
}

void failovers::spread_news(time limit, std::size_t old_master, const client* kept) {
    for (std::size_t each = 0; each != is_cut_.size(); ++each) {
        if (each != old_master && !is_cut_[each])
            scene_->all.after(scene_->dice.between(0s, limit),
                              [this, each] { group_->tell(each); });
    }
    for (worker& each : *workers_) {
        if (group_->kind() == witness_kind::replicas && &each.process() != kept) {
            each.process().routes[0].server = group_->master();
            scene_->all.reset(each.process(), 0);
        }
    }
    scene_->all.run_for(limit);
}

void failovers::heal() {
    for (std::size_t each = 0; each != is_cut_.size(); ++each) {
        group_->cut(each, false);
        node(each).frozen = false;
    }
    group_->tell_all();
    for (worker& each : *workers_) {
        for (route& path : each.process().routes)
            path.holds_requests = path.holds_replies = false;
        if (group_->kind() == witness_kind::replicas)
            each.process().routes[0].server = group_->master();
    }
    note("healed");
}

/// It comes back as a master. If it is empty, and nobody declared its replicas, a new client could
/// not tell it from a server that never had any.
void failovers::crash() {
    const std::size_t old = group_->master();
    const bool may_be_empty = group_->kind() != witness_kind::replicas || scene_->declared_replicas;
    const fake_server::dataset snapshot =
        may_be_empty && scene_->dice.one_in(2) ? fake_server::dataset{} : node(old).redis().keys();
    const bool is_replaced = !scene_->dice.one_in(4);
    note("crash");
    node(old).kill();
    if (is_replaced)
        group_->promote(some_replica());
    spread_news(some_time() / 8, old, &workers_->front().process());
    node(old).restart(snapshot);
    scene_->all.run_for(some_time());
}

void failovers::freeze() {
    const std::size_t old = group_->master();
    note("freeze");
    node(old).frozen = true;
    group_->promote(some_replica());
    spread_news(some_time(), old, &workers_->front().process());
    node(old).frozen = false;
    scene_->all.run_for(some_time());
}

/// The first worker is on the old master's side, with any part of the other nodes.
void failovers::partition() {
    const std::size_t old = group_->master();
    const std::size_t next = some_replica();
    for (std::size_t each = 0; each != is_cut_.size(); ++each) {
        is_cut_[each] = each == old || (each != next && scene_->dice.one_in(3));
        group_->cut(each, is_cut_[each]);
    }
    const bool hears_all = group_->kind() == witness_kind::replicas || scene_->dice.one_in(3);
    for (worker& each : *workers_) {
        for (std::size_t to = 0; to != is_cut_.size() && !hears_all; ++to) {
            route& path = each.process().routes[to];
            path.holds_requests = path.holds_replies = is_cut_[to] != (&each == &workers_->front());
        }
    }
    note("partition");
    scene_->all.run_for(some_time() / 4);
    group_->promote(next);
    spread_news(some_time() / 8, old, &workers_->front().process());
    scene_->all.run_for(some_time());
}

void failovers::take_over() {
    const std::size_t old = group_->master();
    note("take over");
    group_->promote(some_replica());
    spread_news(some_time(), old, &workers_->front().process());
    scene_->all.run_for(some_time());
}

/// So quickly that no client need notice, and with the keys of a replica that lagged.
void failovers::fail_back() {
    note("fail over and back");
    group_->fail_over_and_back(some_replica(), scene_->max_ttl);
}

void failovers::disturb_witnesses() {
    note("disturb witnesses");
    group_->raise_epoch();
    spread_news(1s, group_->master());
    for (std::size_t each = 0; each != is_cut_.size(); ++each) {
        if (each != group_->master() && scene_->dice.one_in(3))
            node(each).restart();
        else if (each != group_->master())
            node(each).frozen = scene_->dice.one_in(3);
    }
    scene_->all.run_for(some_time());
}

/// The promise does not cover one that is aborted before any client has seen it.
void failovers::migrate() {
    const std::size_t old = group_->master();
    note("migrate");
    group_->start_migration();
    scene_->all.run_for(scene_->dice.between(2500ms, 4000ms));
    if (scene_->dice.one_in(2))
        return group_->abort_migration();
    group_->complete_migration(some_replica());
    spread_news(some_time() / 4, old);
}

} // namespace redlock::sim
