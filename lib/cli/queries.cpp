// The subcommands for operators: status, list, watch, history, break and doctor.

#include "cli/diagnostics.hpp"
#include "cli/job_views.hpp"
#include "cli/survival.hpp"
#include "cli/verbs.hpp"
#include "cli/views.hpp"

#include <redlock/blocking_client.hpp>
#include <redlock/error.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <future>
#include <iostream>
#include <map>
#include <span>
#include <thread>

namespace redlock::cli {
namespace {

using namespace std::chrono_literals;

/// A failure is a report too, with what each node said.
std::vector<report> inspect_all(blocking_client& locks, std::span<const std::string> names) {
    std::vector<std::future<report>> pending;
    for (const std::string& name : names) {
        std::promise<report> promised;
        pending.push_back(promised.get_future());
        locks.async().async_inspect(
            name, [promised = std::move(promised)](error_code, report seen) mutable {
                promised.set_value(std::move(seen));
            });
    }
    std::vector<report> reports(pending.size());
    std::ranges::transform(pending, reports.begin(), &std::future<report>::get);
    return reports;
}

bool has_witnesses(const node_health& node) {
    return node.failover.kind != witness_kind::none;
}

bool could_tell(const report& seen) {
    return !seen.code || seen.code == errc::busy;
}

std::vector<report> inspect_held(blocking_client& locks, std::span<const std::string> names) {
    std::vector<report> reports = inspect_all(locks, names);
    std::erase_if(reports, [](const report& seen) {
        return !seen.code || exit_status_for(seen.code) == exit_status::usage;
    });
    if (const auto unknown = std::ranges::find_if_not(reports, could_tell);
        unknown != reports.end())
        throw error{*unknown};
    return reports;
}

/// A job leaves a record at every tick, and those would bury the locks.
std::vector<std::string> matching_names(blocking_client& locks, const std::string& pattern) {
    std::vector<std::string> names = locks.list(pattern);
    if (pattern.find(record_suffix.substr(1)) == std::string::npos)
        std::erase_if(names, [](const std::string& name) {
            return (name + ':').find(std::string{record_suffix} + ':') != std::string::npos;
        });
    return names;
}

void for_each_held(blocking_client& locks, const std::string& pattern, const auto& use) {
    constexpr std::size_t at_once = 512;
    const std::vector<std::string> names = matching_names(locks, pattern.empty() ? "*" : pattern);
    for (std::size_t first = 0; first < names.size(); first += at_once) {
        const auto part = std::span{names}.subspan(first, std::min(at_once, names.size() - first));
        std::ranges::for_each(inspect_held(locks, part), use);
    }
}

/// From each name that is held, to its holder.
using holders = std::map<std::string, std::string>;

holders show_changes(blocking_client& locks, const arguments& given, holders before) {
    const auto show = [&](const report& seen) {
        std::cout << (given.json ? change_as_json(seen) : change_as_text(seen)) << std::flush;
    };
    holders now;
    for_each_held(locks, given.name, [&](const report& seen) {
        const holder& who = seen.holder.value();
        // Which of several holders is shown changes with each renewal.
        const std::string& state = now[seen.name] =
            who.count > 1 ? fmt::format("{} {}", to_string(who.kind), who.count) : who.value;
        if (const auto old = before.extract(seen.name); !old || old.mapped() != state)
            show(seen);
    });
    for (const auto& freed : before)
        show({.name = freed.first});
    return now;
}

std::size_t count_in(const std::vector<node_health>& nodes, node_state state) {
    return static_cast<std::size_t>(std::ranges::count(nodes, state, &node_health::state));
}

} // namespace

int status(const arguments& given) {
    blocking_client locks{given.client};
    const report seen = inspect_all(locks, {&given.name, 1}).front();
    std::vector<std::string> slot_names;
    while (seen.holder && slot_names.size() < std::min(seen.holder->slots, max_slots))
        slot_names.push_back(fmt::format("{}{}{}", given.name, slot_infix, slot_names.size()));
    lock_details more{inspect_all(locks, slot_names)};
    if (could_tell(seen)) {
        more.waiters = locks.waiters(slot_names.empty() ? given.name : slot_names.front());
        if (std::vector<past_run> runs = locks.history(given.name); !runs.empty())
            more.last_run = std::move(runs.front());
    }
    if (!seen.nodes.empty())
        std::cout << (given.json ? lock_as_json(seen, more) : lock_as_text(seen, more))
                  << std::flush;
    if (!could_tell(seen))
        throw error{seen};
    return 0;
}

int list(const arguments& given) {
    blocking_client locks{given.client};
    std::size_t shown = 0;
    for_each_held(locks, given.name, [&](const report& seen) {
        const char before = shown++ == 0 ? '[' : ',';
        std::cout << (given.json ? before + lock_as_json(seen) : lock_as_text(seen));
    });
    if (given.json)
        std::cout << (shown == 0 ? "[]\n" : "]\n");
    else if (shown == 0)
        say("no lock is held");
    return 0;
}

int watch(const arguments& given) {
    blocking_client locks{given.client};
    holders known;
    for (bool is_blind = false; std::cout;) {
        const auto started = std::chrono::steady_clock::now();
        try {
            known = show_changes(locks, given, known);
            is_blind = false;
        } catch (const error& failure) {
            if (exit_status_for(failure.code()) != exit_status::no_quorum)
                throw;
            if (!std::exchange(is_blind, true))
                say(explain(failure.report()));
        }
        // So that scanning takes at most a fifth of a large server's time.
        std::this_thread::sleep_for(
            std::max<interval>(100ms, 4 * (std::chrono::steady_clock::now() - started)));
    }
    return 0;
}

int history(const arguments& given) {
    const std::vector<past_run> runs = blocking_client{given.client}.history(given.name);
    if (runs.empty() && !given.json)
        say(fmt::format("no run of {:?} is known", given.name));
    else
        std::cout << (given.json ? runs_as_json(runs) : runs_as_text(runs));
    return 0;
}

int break_lock(const arguments& given) {
    blocking_client locks{given.client};
    report before;
    try {
        before = locks.break_lock(given.name, given.breaking);
    } catch (const error& failure) {
        if (failure.code() != errc::busy || !failure.report().holder)
            throw;
        say(fmt::format("{:?} is held by {}; add --force to break it", given.name,
                        to_string(*failure.report().holder)));
        return exit_status::busy;
    }
    if (!before.holder) {
        std::cout << fmt::format("{:?} is not held\n", given.name);
    } else if (before.holder->kind == key_kind::record) {
        std::cout << fmt::format("{:?}: deleted the record of {}\n", given.name,
                                 to_string(*before.holder));
    } else {
        std::cout << fmt::format(
            "{:?}: broke the lock of {}; it is free in {:.1f} s\n", given.name,
            to_string(*before.holder),
            std::min<interval>(before.holder->expires_in,
                               given.breaking.free_within.value_or(interval::max()))
                .count());
    }
    return 0;
}

int doctor(const arguments& given) {
    const auto started = std::chrono::steady_clock::now();
    blocking_client locks{given.client};
    std::vector<node_health> nodes = locks.health();
    for (bool announced = false; count_in(nodes, node_state::voting) != nodes.size();
         nodes = locks.health()) {
        const interval waited = std::chrono::steady_clock::now() - started;
        // A master can refuse its connection before its witnesses have answered.
        const bool settled =
            count_in(nodes, node_state::connecting) == 0 &&
            (waited >= given.client.node_timeout || std::ranges::none_of(nodes, has_witnesses));
        if (waited >= given.wait.value_or(0s) + (settled ? 0s : 4 * given.client.node_timeout))
            break;
        if (settled && !std::exchange(announced, true))
            say(fmt::format("waiting; {} of {} nodes vote", count_in(nodes, node_state::voting),
                            nodes.size()));
        std::this_thread::sleep_for(settled ? 20ms : 1ms);
    }
    // Copies the records now. Where jobs run from a crontab, no other client may be connected to
    // repair them before the next node restarts.
    if (given.wait && count_in(nodes, node_state::voting) == nodes.size()) {
        locks.repair();
        nodes = locks.health();
    }
    std::cout << (given.json ? nodes_as_json(nodes) : nodes_as_text(nodes)) << std::flush;

    const std::size_t voting = count_in(nodes, node_state::voting);
    if (voting == nodes.size())
        return 0;
    const bool has_quorum = 2 * voting > nodes.size() && !is_cluster(nodes);
    const char* result = has_quorum ? "which is still a quorum" : "so no lock can be taken";
    if (is_cluster(nodes) && voting != 0)
        result = "so some names cannot be locked";
    say(fmt::format("{} of {} nodes vote, {}", voting, nodes.size(), result));
    if (count_in(nodes, node_state::misconfigured) != 0)
        return exit_status::misconfigured;
    return has_quorum ? exit_status::degraded : exit_status::no_quorum;
}

} // namespace redlock::cli
