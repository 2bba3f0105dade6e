#include "core/nodes/diagnosis.hpp"

#include "wire/recall.hpp"

#include <algorithm>
#include <functional>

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

/// The time until a quorum votes. If too few nodes are connected for one, until all of those vote.
milliseconds recovery_left(const node_set& nodes) {
    per_node<time_point> votes_from;
    time_point latest = long_ago;
    for (const node& each : nodes) {
        if (each.state() == node_state::voting || each.state() == node_state::recovering) {
            votes_from.push_back(each.votes_from());
            latest = std::max(latest, votes_from.back());
        }
    }
    return time_left(nodes.env().now.steady,
                     nodes.voters().completing(votes_from, std::less{}).value_or(latest));
}

} // namespace

std::optional<errc> obstacle(const answers& given) {
    using enum answer;
    if (given.has_quorum(pending, granted, held, absent))
        return std::nullopt;
    // These two end a waiting call, so they must not rest on a node that is merely down.
    if (given.blocked_by(misconfigured))
        return errc::misconfigured;
    if (given.blocked_by(misconfigured, conflict))
        return errc::name_conflict;
    return given.has_quorum(pending, granted, held, absent, recovering) ? errc::recovering
                                                                        : errc::no_quorum;
}

bool may_prove_permanent(const answers& given) {
    using enum answer;
    return given.count(misconfigured, conflict) != 0 &&
           !given.blocked_by(misconfigured, conflict) &&
           given.blocked_by(misconfigured, conflict, pending);
}

errc swap_failure(const answers& given) {
    return obstacle(given).value_or(errc::lost);
}

answers current_answers(const node_set& nodes) {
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
        case node_state::unwritable:
            result[index] = answer::failed;
            break;
        case node_state::unconfirmed:
            result[index] = answer::unconfirmed;
            break;
        case node_state::misconfigured:
            result[index] = answer::misconfigured;
            break;
        }
    }
    return result;
}

report describe(const node_set& nodes, const answers& given, error_code code) {
    report result{.code = code};
    result.nodes.reserve(given.size());
    for (std::size_t index = 0; index != given.size(); ++index) {
        result.nodes.push_back({.address = nodes[index].label(),
                                .answer = given[index],
                                .detail = nodes[index].detail()});
    }
    if (code == errc::recovering)
        result.recovery_left = recovery_left(nodes);
    return result;
}

report describe(const node_set& nodes, const round& asked, error_code code) {
    report result = describe(nodes, asked.answers(), code);
    result.name = nodes.env().settings.name_of(asked.claim().key);
    for (const node_detail& said : asked.details()) {
        if (!said.text.empty())
            result.nodes[said.node].detail = said.text;
        result.nodes[said.node].holder = said.holder;
    }
    result.holder = likeliest_holder(result);
    return result;
}

bool same_holder(const holder& one, const holder& other) noexcept {
    return one.value == other.value ||
           (one.kind == other.kind &&
            (one.kind == key_kind::shared || one.kind == key_kind::semaphore));
}

bool may_linger(const holder& seen) noexcept {
    return wire::may_linger(seen.value);
}

bool holder_has_quorum(const report& seen) {
    return seen.holder && voters{seen.nodes.size()}.is_quorum(sightings_of(seen, *seen.holder));
}

} // namespace redlock::core
