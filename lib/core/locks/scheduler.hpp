#pragma once

#include "core/base/deadlines.hpp"
#include "core/base/environment.hpp"
#include "core/locks/commands.hpp"
#include "core/locks/operation.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <utility>
#include <vector>

namespace redlock::core {

/// Owns the operations, wakes them, and collects their outcomes.
///
/// Operations hear of each other through it, and not by direct calls, which could come back to one
/// that is in the middle of a step.
class scheduler {
public:
    explicit scheduler(environment& env) noexcept : env_{&env} {}

    [[nodiscard]] environment& env() const noexcept { return *env_; }

    /// An operation whose outcome nobody awaits still needs an id of its own.
    template <class Operation, class... Arguments>
    Operation& launch(call_id call, Arguments&&... arguments) {
        const call_id id = call != no_call ? call : new_inner_call(no_call);
        auto made = std::make_unique<Operation>(*this, id, std::forward<Arguments>(arguments)...);
        Operation& launched = *made;
        operations_.emplace(id, std::move(made));
        static_cast<operation&>(launched).start();
        return launched;
    }

    /// The operation lives on until `free_retired`, since it may be the caller.
    void retire(operation& finished);
    void free_retired() noexcept { retired_.clear(); }

    [[nodiscard]] std::size_t size() const noexcept { return operations_.size(); }
    [[nodiscard]] operation* find(call_id id) const;
    [[nodiscard]] lease_calls* find_lease(lease_id id) const;
    [[nodiscard]] bool holds_locks() const;

    /// Oldest first.
    void tell_all(const std::function<void(operation&)>& tell);

    [[nodiscard]] deadlines& alarms() noexcept { return alarms_; }
    [[nodiscard]] const deadlines& alarms() const noexcept { return alarms_; }

    /// Has the operation's `on_news` called by the next `deliver_news`.
    void nudge(call_id id) { nudged_.push_back(id); }
    void nudge_on_node_change(call_id id) { node_watchers_.insert(id); }
    void on_node_change() { nudge_all(node_watchers_); }

    /// Nodes change at each health check, and very many operations may be waiting out an outage. So
    /// those are nudged only when what keeps a quorum from voting has changed.
    void nudge_after_outage(call_id id) { sleepers_.insert(id); }
    void on_quorum_change() { nudge_all(sleepers_); }

    /// For those that sleep until a time on the nodes' clocks.
    void nudge_on_clock_change(call_id id) { clock_watchers_.insert(id); }
    void on_clock_change() { nudge_all(clock_watchers_); }

    [[nodiscard]] bool has_news() const noexcept {
        return !nudged_.empty() || !inner_outcomes_.empty();
    }
    void deliver_news();

    /// For a call whose outcome goes to the operation `caller`.
    [[nodiscard]] call_id new_inner_call(call_id caller);

    void complete(outcome result);
    void note(ending ended) { endings_.push_back(std::move(ended)); }

    // The driver empties these.
    [[nodiscard]] std::vector<outcome>& outcomes() noexcept { return outcomes_; }
    [[nodiscard]] std::vector<ending>& endings() noexcept { return endings_; }

private:
    void nudge_all(std::set<call_id>& waiting);
    void deliver_inner(outcome& result);

    environment* env_;
    deadlines alarms_;
    boost::unordered_flat_map<call_id, std::unique_ptr<operation>> operations_;
    std::vector<std::unique_ptr<operation>> retired_;
    std::set<call_id> node_watchers_;
    std::set<call_id> sleepers_;
    std::set<call_id> clock_watchers_;
    std::vector<call_id> nudged_;
    std::vector<outcome> outcomes_;
    std::vector<ending> endings_;

    call_id next_inner_call_ = first_inner_call;
    boost::unordered_flat_map<call_id, call_id> inner_callers_;
    std::vector<outcome> inner_outcomes_;
};

} // namespace redlock::core
