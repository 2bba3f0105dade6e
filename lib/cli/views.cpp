#include "cli/views.hpp"

#include "cli/formats.hpp"
#include "cli/job_views.hpp"
#include "cli/survival.hpp"

#include <redlock/error.hpp>
#include <redlock/options.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::cli {
namespace {

std::string state_of(const report& seen) {
    if (seen.code && seen.code != errc::busy)
        return "unknown";
    if (!seen.holder)
        return "free";
    if (seen.holder->kind == key_kind::lease || seen.holder->kind == key_kind::foreign)
        return "held";
    if (seen.holder->kind == key_kind::shared || seen.holder->kind == key_kind::semaphore)
        return std::string{to_string(seen.holder->kind)};
    if (seen.holder->kind == key_kind::record)
        return "recorded";
    return seen.holder->kind == key_kind::tombstone ? "broken" : "exported";
}

std::string summary_of(const report& seen) {
    std::string text = state_of(seen);
    if (seen.holder && seen.code == errc::busy) {
        text += " by " + to_string(*seen.holder);
        if (seen.holder->kind != key_kind::foreign)
            text += fmt::format(", age {}", as_seconds(age_of(seen.holder->acquired_at)));
    }
    return text;
}

/// Over all nodes, each once.
std::vector<terms_in_use> terms_of(const std::vector<node_health>& nodes) {
    std::vector<terms_in_use> all;
    for (const node_health& node : nodes) {
        for (const terms_in_use& terms : node.terms) {
            if (std::ranges::none_of(all, [&](const terms_in_use& known) {
                    return known.nodes == terms.nodes && known.max_ttl == terms.max_ttl;
                }))
                all.push_back(terms);
        }
    }
    return all;
}

std::string as_text(const node_health& node) {
    const failover_health& failover = node.failover;
    if (failover.kind == witness_kind::none || failover.master.empty())
        return {};
    std::string text = node.address;
    if (failover.kind == witness_kind::sentinels)
        text += " is at " + failover.master + ", and";
    else if (failover.kind == witness_kind::cluster_nodes)
        text += fmt::format(" has {:.0f}% of the names, and", 100 * failover.share);
    text += fmt::format(" needs the word of {} of {} {}; {} give it\n", failover.witnesses_needed,
                        failover.witness_count, to_string(failover.kind),
                        std::ranges::count(failover.witnesses, true, &witness_health::confirms));
    for (const auto& [address, confirms, detail] : failover.witnesses) {
        if (!confirms || failover.kind != witness_kind::cluster_nodes)
            text += fmt::format("  {}: {}\n", address, confirms ? "yes" : "no, " + detail);
    }
    return text;
}

json as_json(const failover_health& failover) {
    if (failover.kind == witness_kind::none)
        return nullptr;
    json witnesses = json::array();
    for (const auto& [address, confirms, detail] : failover.witnesses)
        witnesses.push_back({{"address", address}, {"confirms", confirms}, {"detail", detail}});
    return {{"kind", to_string(failover.kind)},
            {"master", failover.master},
            {"share", failover.share},
            {"pause_ms", failover.pause.count()},
            {"witness_count", failover.witness_count},
            {"witnesses_needed", failover.witnesses_needed},
            {"witnesses", witnesses}};
}

} // namespace

std::string lock_as_text(const report& seen, const lock_details& more) {
    const std::vector<report>& slots = more.slots;
    std::string text = fmt::format("{:?}: {}", seen.name, summary_of(seen));
    if (!slots.empty()) {
        const auto held = std::ranges::count(slots, errc::busy, &report::code);
        text = fmt::format("{:?}: {} of {} slots held", seen.name, held, slots.size());
        for (std::size_t slot = 0; slot != slots.size(); ++slot)
            text += fmt::format("\n  slot {}: {}", slot, summary_of(slots[slot]));
    }
    std::vector<row> rows;
    for (const node_report& node : seen.nodes) {
        row& cells =
            rows.emplace_back(row{node.address, std::string{to_string(node.answer)}, node.detail});
        if (node.holder && seen.holder && node.holder->value == seen.holder->value)
            cells.back() =
                fmt::format("{} left {}", as_seconds(node.holder->expires_in), node.detail);
        else if (node.holder)
            cells.back() = fmt::format("by {} {}", to_string(*node.holder), node.detail);
    }
    text += '\n' + as_table(rows, "  ");
    for (std::size_t place = 0; holder waiter : more.waiters) {
        const bool shares = std::exchange(waiter.kind, key_kind::record) ==
                            key_kind::shared; // It has no time left to show.
        text += fmt::format("  waiter {}: {}{}, for {}\n", ++place, to_string(waiter),
                            shares ? ", to share it" : "", as_seconds(age_of(waiter.acquired_at)));
    }
    return more.last_run ? text + fmt::format("  last run: {}\n", summary_of(*more.last_run))
                         : text;
}

std::string lock_as_json(const report& seen, const lock_details& more) {
    json nodes = json::array();
    for (const node_report& node : seen.nodes) {
        nodes.push_back({{"address", node.address},
                         {"answer", to_string(node.answer)},
                         {"detail", node.detail},
                         {"holder", as_json(node.holder)}});
    }
    json each_slot = json::array();
    for (const report& slot : more.slots) {
        each_slot.push_back(
            {{"name", slot.name}, {"state", state_of(slot)}, {"holder", as_json(slot.holder)}});
    }
    json waiters = json::array();
    for (const holder& waiter : more.waiters)
        waiters.push_back(as_json(waiter));
    return dump({{"name", seen.name},
                 {"state", state_of(seen)},
                 {"holder", as_json(seen.holder)},
                 {"slots", each_slot},
                 {"waiters", waiters},
                 {"last_run", more.last_run ? as_json(*more.last_run) : json{}},
                 {"nodes", nodes}});
}

std::string change_as_text(const report& seen) {
    return fmt::format("{} {:?}: {}\n", cli::as_text(std::chrono::system_clock::now()), seen.name,
                       summary_of(seen));
}

std::string change_as_json(const report& seen) {
    return dump({{"at", cli::as_text(std::chrono::system_clock::now())},
                 {"name", seen.name},
                 {"state", state_of(seen)},
                 {"holder", as_json(seen.holder)}});
}

std::string nodes_as_text(const std::vector<node_health>& nodes) {
    const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
    std::vector<row> rows{{"NODE", "ROUND TRIP", "CLOCK", "VERSION", "ROLE", "VOTES"}};
    for (const node_health& node : nodes) {
        std::string votes = fmt::format("no, {}: {}", to_string(node.state), node.detail);
        if (node.state == node_state::voting)
            votes = "yes";
        else if (node.state == node_state::recovering)
            votes = fmt::format("in {}: {}", as_seconds(node.recovery_left), node.detail);
        const std::chrono::duration<double, std::milli> round_trip = node.round_trip;
        rows.push_back(
            {node.address,
             round_trip.count() == 0 ? "-" : fmt::format("{:.2f} ms", round_trip.count()),
             round_trip.count() == 0
                 ? "-"
                 : fmt::format("{:+.3f} s", interval{node.clock_offset}.count()),
             or_dash(node.version), or_dash(node.role), votes});
    }
    std::string text = as_table(rows);
    for (const node_health& node : nodes)
        text += as_text(node);
    for (const auto& [count, max_ttl, client] : terms_of(nodes)) {
        text += fmt::format("In use: a list of {}, and max_ttl {:g} s", count,
                            interval{max_ttl}.count());
        if (client)
            text += fmt::format(", as by host {:?}, pid {}", client->host, client->process_id);
        text += '\n';
    }
    return text + what_it_survives(nodes) + '\n';
}

std::string nodes_as_json(const std::vector<node_health>& nodes) {
    json all = json::array();
    for (const node_health& node : nodes) {
        all.push_back({{"address", node.address},
                       {"votes", node.state == node_state::voting},
                       {"state", to_string(node.state)},
                       {"detail", node.detail},
                       {"recovery_left_ms", node.recovery_left.count()},
                       {"round_trip_us", node.round_trip / std::chrono::microseconds{1}},
                       {"clock_offset_us", node.clock_offset.count()},
                       {"version", node.version},
                       {"role", node.role},
                       {"failover", as_json(node.failover)}});
    }
    json terms = json::array();
    for (const auto& [count, max_ttl, client] : terms_of(nodes))
        terms.push_back(
            {{"nodes", count}, {"max_ttl_ms", max_ttl.count()}, {"client", as_json(client)}});
    return dump({{"nodes", all}, {"terms", terms}, {"survives", what_it_survives(nodes)}});
}

} // namespace redlock::cli
