#include "core/diagnosis.hpp"

#include <algorithm>
#include <vector>

namespace redlock::core {
namespace {

std::size_t sightings_of(const report& seen, const holder& wanted) {
    return static_cast<std::size_t>(std::ranges::count_if(seen.nodes, [&](const node_report& node) {
        return node.holder && same_holder(*node.holder, wanted);
    }));
}

/// The value on most nodes, with the longest life that it has on any.
std::optional<holder> likeliest_holder(const report& seen) {
    const holder* best = nullptr;
    const auto rank = [&](const holder& one) {
        return std::pair{sightings_of(seen, one), one.expires_in};
    };
    for (const node_report& node : seen.nodes) {
        if (node.holder && (best == nullptr || rank(*node.holder) > rank(*best)))
            best = &*node.holder;
    }
    return best != nullptr ? std::optional{*best} : std::nullopt;
}

/// The time until a quorum votes, or as much of one as is connected.
milliseconds recovery_left(const context& shared) {
    std::vector<time_point> voting_from{long_ago};
    for (std::size_t index = 0; index != shared.nodes.size(); ++index) {
        const node& each = shared.nodes[index];
        if (each.state() == node_state::voting || each.state() == node_state::recovering)
            voting_from.push_back(each.trust().votes_from());
    }
    std::ranges::sort(voting_from);
    const std::size_t needed = std::min(quorum(shared.nodes.size()), voting_from.size() - 1);
    return time_left(shared.world.now.steady, voting_from[needed]);
}

} // namespace

std::optional<errc> obstacle(const answers& given) {
    using enum answer;
    const std::size_t working = given.count(pending, granted, held, absent);
    if (working >= quorum(given.size()))
        return std::nullopt;
    // These two end a waiting call, so they must not rest on a node that is merely down.
    if (blocks_quorum(given.size(), given.count(misconfigured)))
        return errc::misconfigured;
    if (blocks_quorum(given.size(), given.count(misconfigured, conflict)))
        return errc::name_conflict;
    return working + given.count(recovering) >= quorum(given.size()) ? errc::recovering
                                                                     : errc::no_quorum;
}

bool may_prove_permanent(const answers& given) {
    const std::size_t permanent = given.count(answer::misconfigured, answer::conflict);
    return permanent != 0 && !blocks_quorum(given.size(), permanent) &&
           blocks_quorum(given.size(), permanent + given.count(answer::pending));
}

errc swap_failure(const answers& given) {
    return obstacle(given).value_or(errc::lost);
}

answers current_answers(const cluster& nodes) {
    answers result{nodes.size()};
    for (std::size_t index = 0; index != nodes.size(); ++index) {
        switch (nodes[index].state()) {
        case node_state::connecting:
            break;
        case node_state::voting:
            result[index] = answer::granted;
            break;
        case node_state::recovering:
            result[index] = answer::recovering;
            break;
        case node_state::unreachable:
            result[index] = answer::unreachable;
            break;
        case node_state::misconfigured:
            result[index] = answer::misconfigured;
            break;
        }
    }
    return result;
}

bool awaits_own_address(const context& shared) {
    return !shared.values.knows_ip() && !obstacle(current_answers(shared.nodes));
}

report describe(const context& shared, const answers& given, error_code code) {
    report result{.code = code};
    result.nodes.reserve(given.size());
    for (std::size_t index = 0; index != given.size(); ++index) {
        result.nodes.push_back({.address = shared.world.settings.nodes[index].label(),
                                .answer = given[index],
                                .detail = shared.nodes[index].detail()});
    }
    if (code == errc::recovering)
        result.recovery_left = recovery_left(shared);
    return result;
}

report describe(const context& shared, const round& asked, error_code code) {
    report result = describe(shared, asked.answers(), code);
    result.name = shared.world.settings.name_of(asked.request().claim->key);
    for (const remark& said : asked.remarks()) {
        if (!said.detail.empty())
            result.nodes[said.node].detail = said.detail;
        result.nodes[said.node].holder = said.holder;
    }
    result.holder = likeliest_holder(result);
    return result;
}

bool same_holder(const holder& one, const holder& other) noexcept {
    return one.value == other.value ||
           (one.kind == key_kind::shared && other.kind == key_kind::shared);
}

std::size_t sightings(const report& seen) {
    return seen.holder ? sightings_of(seen, *seen.holder) : 0;
}

} // namespace redlock::core
