// The subcommands for operators: status, list, break and doctor.

#include "cli/diagnostics.hpp"
#include "cli/survival.hpp"
#include "cli/verbs.hpp"
#include "cli/views.hpp"

#include <redlock/blocking_client.hpp>
#include <redlock/error.hpp>
#include <redlock/scheduled_job.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <future>
#include <iostream>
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
            return name.find(record_suffix) != std::string::npos;
        });
    return names;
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
    const std::vector<report> slots = inspect_all(locks, slot_names);
    if (!seen.nodes.empty())
        std::cout << (given.json ? lock_as_json(seen, slots) : lock_as_text(seen, slots))
                  << std::flush;
    if (!could_tell(seen))
        throw error{seen};
    return 0;
}

int list(const arguments& given) {
    constexpr std::size_t at_once = 512;
    blocking_client locks{given.client};
    const std::vector<std::string> names =
        matching_names(locks, given.name.empty() ? "*" : given.name);
    std::size_t shown = 0;
    for (std::size_t first = 0; first < names.size(); first += at_once) {
        for (const report& seen : inspect_held(
                 locks, std::span{names}.subspan(first, std::min(at_once, names.size() - first)))) {
            const char before = shown++ == 0 ? '[' : ',';
            std::cout << (given.json ? before + lock_as_json(seen) : lock_as_text(seen));
        }
    }
    if (given.json)
        std::cout << (shown == 0 ? "[]\n" : "]\n");
    else if (shown == 0)
        say("no lock is held");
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
    const blocking_client locks{given.client};
    std::vector<node_health> nodes = locks.health();
    for (bool announced = false; count_in(nodes, node_state::voting) != nodes.size();
         nodes = locks.health()) {
        const bool settled = count_in(nodes, node_state::connecting) == 0;
        const interval waited = std::chrono::steady_clock::now() - started;
        if (waited >= given.wait.value_or(0s) + (settled ? 0s : 4 * given.client.node_timeout))
            break;
        if (settled && !std::exchange(announced, true))
            say(fmt::format("waiting; {} of {} nodes vote", count_in(nodes, node_state::voting),
                            nodes.size()));
        std::this_thread::sleep_for(settled ? 20ms : 1ms);
    }
    std::cout << (given.json ? nodes_as_json(nodes) : nodes_as_text(nodes)) << std::flush;

    const std::size_t voting = count_in(nodes, node_state::voting);
    if (voting == nodes.size())
        return 0;
    const char* result =
        2 * voting > nodes.size() ? "which is still a quorum" : "so no lock can be taken";
    if (is_cluster(nodes) && voting != 0)
        result = "so some names cannot be locked";
    say(fmt::format("{} of {} nodes vote, {}", voting, nodes.size(), result));
    return count_in(nodes, node_state::misconfigured) != 0 ? exit_status::misconfigured
                                                           : exit_status::no_quorum;
}

} // namespace redlock::cli
