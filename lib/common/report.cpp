// Reports as text. Whatever a user or a node wrote is quoted and escaped.

#include <redlock/report.hpp>

#include <redlock/error.hpp>
#include <redlock/history.hpp>
#include <redlock/options.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <ostream>

namespace redlock {
namespace {

std::string escaped(std::string_view text) {
    const std::string quoted = fmt::format("{:?}", text);
    return quoted.substr(1, quoted.size() - 2);
}

std::string advice(const report& about) {
    if (about.code == errc::recovering) {
        return fmt::format("; they vote in {:.1f} s (restart_guard = false skips this, at the risk "
                           "of two holders)",
                           interval{about.recovery_left}.count());
    }
    if (about.code == errc::name_conflict)
        return "; choose another name or a key_prefix";
    if (about.code == errc::timed_out && about.detail.empty())
        return " before the nodes had decided";
    if (about.code == errc::too_slow)
        return "; use a longer ttl";
    return {};
}

std::string_view deed(key_kind kind) {
    constexpr std::array deeds{
        "held", "held", "shared", "exported", "recorded", "broken", "used as a semaphore"};
    return deeds.at(static_cast<std::size_t>(kind));
}

std::string describe(const node_report& node, const std::optional<holder>& main_holder) {
    std::string text = fmt::format("{} {}", node.address, to_string(node.answer));
    if (node.holder && !(main_holder && main_holder->value == node.holder->value))
        text += fmt::format(" by {}", to_string(*node.holder));
    if (!node.detail.empty())
        text += fmt::format(" ({})", node.detail);
    return text;
}

} // namespace

std::string report::message() const {
    std::string text = name.empty() ? "" : fmt::format("{:?}: ", name);
    text += code ? code.message() : "ok";
    if (!detail.empty())
        text += ": " + detail;
    text += advice(*this);
    if (holder)
        text += fmt::format("; {} by {}", deed(holder->kind), to_string(*holder));
    // As at the first contact with new nodes, where the rest would only repeat the code.
    if (code == errc::recovering && std::ranges::all_of(nodes, [](const node_report& node) {
            return node.answer == answer::pending ||
                   (node.answer == answer::recovering && node.detail.ends_with("recent start"));
        }))
        return text;
    for (const node_report& node : nodes)
        text += (&node == nodes.data() ? ". Nodes: " : ", ") + describe(node, holder);
    return text;
}

std::ostream& operator<<(std::ostream& out, const report& value) {
    return out << value.message();
}

std::string to_string(const holder& value) {
    constexpr std::size_t shown = 64;
    const double left = interval{value.expires_in}.count();
    if (value.kind == key_kind::foreign) {
        return fmt::format("another library (value {:?}, {:.1f} s left)",
                           std::string_view{value.value}.substr(0, shown), left);
    }
    const std::string others = value.count > 1 ? fmt::format(" and {} more", value.count - 1) : "";
    return fmt::format("{} (host {}, pid {}, task {:?}{}){}", escaped(value.ip),
                       escaped(value.host), value.process_id, value.task,
                       value.kind == key_kind::record ? "" : fmt::format(", {:.1f} s left", left),
                       others);
}

std::string_view to_string(answer value) noexcept {
    constexpr std::array names{"pending",     "granted",       "held",        "absent",
                               "conflict",    "recovering",    "interrupted", "timed out",
                               "unreachable", "misconfigured", "failed",      "unconfirmed"};
    return names.at(static_cast<std::size_t>(value));
}

std::string_view to_string(errc value) noexcept {
    constexpr std::array names{"busy",          "no_quorum",      "recovering", "misconfigured",
                               "name_conflict", "too_slow",       "timed_out",  "overloaded",
                               "lost",          "invalid_option", "forked"};
    return names.at(static_cast<std::size_t>(value) - 1);
}

std::string_view to_string(key_kind value) noexcept {
    constexpr std::array names{"foreign", "lease",     "shared",   "exported",
                               "record",  "tombstone", "semaphore"};
    return names.at(static_cast<std::size_t>(value));
}

std::string_view to_string(node_state value) noexcept {
    constexpr std::array names{"connecting",    "voting",     "recovering", "unreachable",
                               "misconfigured", "unwritable", "unconfirmed"};
    return names.at(static_cast<std::size_t>(value));
}

std::string_view to_string(witness_kind value) noexcept {
    constexpr std::array names{"none", "replicas", "Sentinels", "cluster nodes"};
    return names.at(static_cast<std::size_t>(value));
}

std::string_view to_string(run_state value) noexcept {
    constexpr std::array names{"running", "succeeded",  "failed",
                               "stopped", "unfinished", "given back"};
    return names.at(static_cast<std::size_t>(value));
}

std::string_view to_string(release_status value) noexcept {
    constexpr std::array names{"released", "not held", "unconfirmed"};
    return names.at(static_cast<std::size_t>(value));
}

} // namespace redlock
