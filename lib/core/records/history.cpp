#include "core/records/history.hpp"

#include "core/nodes/diagnosis.hpp"
#include "wire/lock_value.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace redlock::core {

/// A node learns how a run ended before it gets the run's release. So a run with no recorded end,
/// whose key is gone, did not finish.
std::vector<known_run> runs_in(const survey& journal) {
    using enum run_state;
    constexpr std::array states{running, running, given_back, stopped, failed, succeeded};
    std::map<std::string_view, known_run> by_value;
    for (const wire::fact& each : journal.facts()) { // A run's facts come in the order of stages.
        if (each.stage == wire::stage::voided)
            continue;
        const auto [entry, is_new] = by_value.try_emplace(each.value);
        known_run& run = entry->second;
        if (is_new)
            run = {{each.tick, wire::read_value(each.value)}, false, each.schedule};
        if (is_new || each.stage == wire::stage::started)
            run.started_at = each.at;
        run.state = states.at(static_cast<std::size_t>(each.stage));
        run.has_started = run.state != given_back && each.stage != wire::stage::claimed;
        run.detail = each.detail;
        if (run.state != running && run.state != given_back) {
            run.duration = std::max(milliseconds{},
                                    std::chrono::floor<milliseconds>(each.at - run.started_at));
        }
    }
    std::vector<known_run> runs;
    runs.reserve(by_value.size());
    for (auto& [value, run] : by_value) {
        if (run.state == running && !journal.shows(value))
            run.state = unfinished;
        run.runner.kind = key_kind::record;
        runs.push_back(std::move(run));
    }
    std::ranges::sort(runs, {}, [](const known_run& run) {
        return std::tie(run.tick, run.started_at, run.runner.value);
    });
    return runs;
}

void history_query::start() {
    if (servers_->is_undecided())
        return await_node_change();
    node_set& nodes = servers_->nodes_for(key_);
    if (!journal_)
        journal_.emplace(operations(), id(), nodes, key_);
    if (!journal_->has_copied())
        return;
    if (const std::optional<errc> cause = obstacle(journal_->reading().answers())) {
        complete(id(), describe(nodes, journal_->reading(), *cause), *cause);
    } else {
        const std::vector<known_run> runs = runs_in(*journal_);
        complete({.call = id(), .found = std::vector<past_run>{runs.rbegin(), runs.rend()}});
    }
    retire();
}

void history_query::cancel(call_id /*call*/) {
    complete(id(), {.code = aborted(), .name = std::string{config().name_of(key_)}}, aborted());
    retire();
}

} // namespace redlock::core
