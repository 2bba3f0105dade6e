#include "checker/checker.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace redlock::checker {
namespace {

void check_overlap(const tenure& next, std::vector<const tenure*>& current, findings& found) {
    std::erase_if(current, [&](const tenure* each) { return each->until <= next.from; });
    const auto excludes = [&](const tenure* each) { return !each->shared || !next.shared; };
    const auto differs = [&](const tenure* each) { return each->slots != next.slots; };
    if (std::cmp_greater_equal(std::ranges::count_if(current, excludes), next.slots) ||
        std::ranges::any_of(current, differs)) {
        const tenure& other = **std::ranges::find_if(current, excludes);
        const time until = std::min(next.until, other.until);
        found.violations.push_back(
            {rule::one_holder, next.from, until,
             fmt::format("{} and {} both held {}{} from {:.6f} s to {:.6f} s", other.worker,
                         next.worker, next.name, next.slots > 1 ? ", beyond its slots," : "",
                         seconds(next.from), seconds(until))});
    }
    current.push_back(&next);
}

void check_tenures(std::vector<tenure> tenures, findings& found) {
    struct predecessors {
        std::vector<const tenure*> current;
        std::uint64_t largest_fence = 0;
        std::uint64_t largest_exclusive_fence = 0;
        std::map<time, std::uint64_t> largest_fence_by_time{{time::min(), 0}};
    };
    std::map<std::string, predecessors> by_name;

    std::ranges::sort(tenures, {}, &tenure::from);
    for (const tenure& next : tenures) {
        if (next.until <= next.from)
            continue; // It had ended by the time its worker heard of it.
        auto& [current, largest, largest_exclusive, largest_by_time] = by_name[next.name];
        check_overlap(next, current, found);
        std::uint64_t to_beat = next.shared ? largest_exclusive : largest;
        if (next.slots > 1)
            to_beat = std::prev(largest_by_time.lower_bound(next.asked_at))->second;
        if (next.fence != 0 && next.fence <= to_beat) {
            found.violations.push_back(
                {rule::rising_fences, next.from, next.from,
                 fmt::format("{} got fence {} for {} at {:.6f} s, after fence {}", next.worker,
                             next.fence, next.name, seconds(next.from), to_beat)});
        }
        largest_by_time[next.from] = largest = std::max(largest, next.fence);
        largest_exclusive = std::max(largest_exclusive, next.shared ? 0 : next.fence);
    }
}

/// The store sees only fences. The checker also knows whose lease began later.
void check_store(const history& run, findings& found) {
    std::vector<write> writes = run.writes;
    std::ranges::sort(writes, {}, &write::at);
    std::map<std::string, const tenure*> last_accepted;
    std::optional<time> last_work;
    for (const write& next : writes) {
        const tenure& writer = run.tenures.at(next.tenure);
        const tenure*& last = last_accepted.try_emplace(writer.name, &writer).first->second;
        const bool accepted = writer.fence >= last->fence;
        const bool superseded = writer.from < last->from;
        if (accepted == superseded) {
            found.violations.push_back(
                {rule::fenced_store, next.at, next.at,
                 fmt::format("the store {} {} at {:.6f} s",
                             accepted ? "accepted the former holder" : "refused the new holder",
                             writer.worker, seconds(next.at))});
        }
        if (!accepted) {
            found.refused_writes.push_back(next);
            continue;
        }
        last = &writer;
        found.longest_outage =
            std::max(found.longest_outage, next.at - last_work.value_or(next.at));
        last_work = next.at;
    }
}

void check_runs(const history& run, findings& found) {
    std::vector<job_run> runs = run.runs;
    std::ranges::sort(runs, {}, &job_run::tick);
    for (std::size_t place = 1; place < runs.size(); ++place) {
        const job_run& last = runs[place - 1];
        const job_run& next = runs[place];
        if (next.tick == last.tick) {
            found.violations.push_back(
                {rule::once_per_tick, next.at, next.at,
                 fmt::format("{} and {} both ran tick {}", last.worker, next.worker, next.tick)});
        } else if (run.every_tick_is_due && next.tick != last.tick + 1) {
            found.violations.push_back({rule::once_per_tick, last.at, next.at,
                                        fmt::format("nobody ran tick {}", last.tick + 1)});
        }
    }
    for (const std::int64_t tick : run.due_ticks) {
        if (!std::ranges::binary_search(runs, tick, {}, &job_run::tick)) {
            found.violations.push_back({rule::once_per_tick, run.length, run.length,
                                        fmt::format("nobody ran tick {}", tick)});
        }
    }
}

void check_progress(const history& run, findings& found) {
    for (const demand& wanted : run.demands) {
        const auto meets = [&](const tenure& each) {
            return each.name == wanted.name && each.worker.starts_with(wanted.worker) &&
                   each.until > each.from && each.from >= wanted.from && each.from <= wanted.until;
        };
        if (std::ranges::none_of(run.tenures, meets)) {
            found.violations.push_back(
                {rule::progress, wanted.from, wanted.until,
                 fmt::format("{} {} from {:.3f} s to {:.3f} s, {}",
                             wanted.worker.empty() ? "nobody got" : wanted.worker + " never got",
                             wanted.name, seconds(wanted.from), seconds(wanted.until),
                             wanted.occasion)});
        }
    }
}

} // namespace

std::size_t findings::count(rule broken) const {
    return static_cast<std::size_t>(std::ranges::count(violations, broken, &violation::broken));
}

findings check(const history& run) {
    findings found;
    check_tenures(run.tenures, found);
    check_store(run, found);
    check_runs(run, found);
    check_progress(run, found);
    for (const std::string& key : run.keys_left)
        found.violations.push_back({rule::no_keys, run.length, run.length, "left behind: " + key});
    for (const std::string& complaint : run.complaints)
        found.violations.push_back({rule::conduct, run.length, run.length, complaint});
    return found;
}

} // namespace redlock::checker
