#include "core/nodes/topology.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {

topology::topology(environment& env)
    : env_{&env}, wait_for_all_{env.now.steady, env.settings.patience()} {
    const std::vector<node_address>& listed = env.settings.nodes;
    quorums_.push_back(&sets_.emplace_back(shared(), listed));
    statuses_ = sets_.front().statuses();
    for (std::size_t index = 0; index != listed.size(); ++index) {
        if (listed[index].group)
            directories_.emplace_back(env, links_, listed[index], index);
    }
    may_be_cluster_ = undecided_ = directories_.empty();
}

void topology::identify(std::string who) {
    who_ = std::move(who);
    for (node_set* each : quorums_)
        each->identify(who_);
}

void topology::withdraw_terms() {
    for (node_set* each : quorums_)
        each->withdraw_terms();
}

/// It is a cluster if one node says so, and none says otherwise. Returns whether calls may now
/// have more to do.
bool topology::decide() {
    const node_set& listed = sets_.front();
    const auto is_of_cluster = [](const node& each) { return each.server().role == "cluster"; };
    const auto first = std::ranges::find_if(listed, is_of_cluster);
    may_be_cluster_ = std::ranges::all_of(listed, [&](const node& each) {
        return each.server().role.empty() || is_of_cluster(each);
    });
    has_seen_cluster_ = first != listed.end();
    const bool was_undecided = undecided_;
    undecided_ = may_be_cluster_ && wait_for_all_.lasts(env_->now.steady) &&
                 std::ranges::any_of(listed, &node::is_expected);
    if (undecided_ || !may_be_cluster_ || !has_seen_cluster_)
        return undecided_ != was_undecided;
    become_cluster(env_->settings.nodes[static_cast<std::size_t>(first - listed.begin())]);
    return true;
}

void topology::become_cluster(const node_address& model) {
    may_be_cluster_ = false;
    sets_.front().shut_down();
    quorums_.clear();
    for (std::size_t partition = 0; partition != wire::partitions; ++partition)
        quorums_.push_back(&sets_.emplace_back(shared(), std::span{&model, 1}, partition));
    identify(who_);
    directories_.emplace_back(*env_, links_, directory::cluster_of{&model}, 0);
    statuses_.clear();
    sets_.front().flush();
}

bool topology::update() {
    bool changed = may_be_cluster_ && decide();
    if (undecided_ && has_seen_cluster_) // Its nodes would be logged as misconfigured.
        return changed;
    for (directed& each : directories_) {
        if (!each.witnesses.update())
            continue;
        for (std::size_t partition = 0; partition != quorums_.size(); ++partition)
            quorums_[partition]->follow(each.node, each.witnesses.find(partition));
    }
    for (node_set* each : quorums_)
        changed = each->update_statuses() || changed;
    if (!changed)
        return false;

    std::vector<node_status> latest;
    if (quorums_.size() == 1) {
        latest = quorums_.front()->statuses();
    } else {
        for (const node_set* each : quorums_)
            add_to_shard(each->statuses().front(), latest);
    }
    log_changes(statuses_, latest, *env_);
    statuses_ = std::move(latest);
    return true;
}

/// One pass is enough. An answer that comes of flushing one quorum can start a round on another
/// only through the scheduler, and the engine flushes again after running that.
void topology::flush() {
    for (node_set* each : quorums_)
        each->flush();
}

bool topology::has_work() const {
    return std::ranges::any_of(
        quorums_, [](const node_set* each) { return std::ranges::any_of(*each, &node::has_work); });
}

time_point topology::deadline() const noexcept {
    time_point next = undecided_ ? wait_for_all_.deadline() : never;
    for (const node_set* each : quorums_)
        next = std::min(next, each->deadline());
    for (const directed& each : directories_)
        next = std::min(next, each.witnesses.deadline());
    return next;
}

void topology::on_deadline() {
    for (node_set* each : quorums_)
        each->on_deadline();
    for (directed& each : directories_)
        each.witnesses.on_deadline();
}

void topology::shut_down() {
    may_be_cluster_ = undecided_ = false;
    for (directed& each : directories_)
        each.witnesses.shut_down();
    for (node_set* each : quorums_)
        each->shut_down();
}

} // namespace redlock::core
