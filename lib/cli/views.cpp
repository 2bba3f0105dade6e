#include "cli/views.hpp"

#include "cli/survival.hpp"

#include <redlock/error.hpp>
#include <redlock/options.hpp>

#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>
#include <spdlog/fmt/chrono.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock::cli {
namespace {

using json = nlohmann::ordered_json;
using row = std::vector<std::string>;
using std::chrono::milliseconds;
using std::chrono::system_clock;

std::string as_table(const std::vector<row>& rows, std::string_view indent = "") {
    std::vector<std::size_t> widths(rows.front().size());
    for (const row& cells : rows) {
        for (std::size_t column = 0; column != cells.size(); ++column)
            widths[column] = std::max(widths[column], cells[column].size());
    }
    std::string table;
    for (const row& cells : rows) {
        std::string line{indent};
        for (std::size_t column = 0; column != cells.size(); ++column)
            line += fmt::format("{:{}}  ", cells[column], widths[column]);
        table += boost::trim_right_copy(line) + '\n';
    }
    return table;
}

std::string as_seconds(interval length) {
    return fmt::format("{:.1f} s", length.count());
}

/// By the holder's wall clock and ours, which may differ.
milliseconds age_of(const holder& who) {
    return std::max(milliseconds{},
                    std::chrono::floor<milliseconds>(system_clock::now() - who.acquired_at));
}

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
            text += fmt::format(", age {}", as_seconds(age_of(*seen.holder)));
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

json as_json(const std::optional<holder>& who) {
    if (!who)
        return nullptr;
    json fields{{"kind", to_string(who->kind)},
                {"count", who->count},
                {"value", who->value},
                {"expires_in_ms", who->expires_in.count()}};
    if (who->kind != key_kind::foreign) {
        fields.update(
            {{"ip", who->ip},
             {"host", who->host},
             {"pid", who->process_id},
             {"task", who->task},
             {"acquired_at", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}",
                                         fmt::gmtime(system_clock::to_time_t(who->acquired_at)))},
             {"age_ms", age_of(*who).count()}});
    }
    return fields;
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

std::string dump(const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

} // namespace

std::string lock_as_text(const report& seen, std::span<const report> slots) {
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
    return text + '\n' + as_table(rows, "  ");
}

std::string lock_as_json(const report& seen, std::span<const report> slots) {
    json nodes = json::array();
    for (const node_report& node : seen.nodes) {
        nodes.push_back({{"address", node.address},
                         {"answer", to_string(node.answer)},
                         {"detail", node.detail},
                         {"holder", as_json(node.holder)}});
    }
    json each_slot = json::array();
    for (const report& slot : slots) {
        each_slot.push_back(
            {{"name", slot.name}, {"state", state_of(slot)}, {"holder", as_json(slot.holder)}});
    }
    return dump({{"name", seen.name},
                 {"state", state_of(seen)},
                 {"holder", as_json(seen.holder)},
                 {"slots", each_slot},
                 {"nodes", nodes}});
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
