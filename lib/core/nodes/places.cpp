// Which servers an agreement asks places for, and why one of them gets none.

#include "core/nodes/agreement.hpp"
#include "core/nodes/node.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace redlock::core {

void agreement::choose_offer() {
    if (!env_->settings.restart_guard) // Then a new server may take an old one's place at once.
        return;
    // The oldest go first, or a server that keeps forgetting would take every place that is freed.
    std::vector<std::size_t> by_age(members_.size());
    std::iota(by_age.begin(), by_age.end(), std::size_t{0});
    std::ranges::sort(by_age, {}, [&](std::size_t index) {
        return std::pair{(*nodes_)[index].guard().forgot_at(), index};
    });
    const std::vector<std::string> before = std::exchange(offer_, {});
    for (const std::size_t index : by_age) {
        member& each = members_[index];
        // After a pause, the server that it last heard may have gone.
        if (!(*nodes_)[index].is_ready() ||
            !is_before(each.heard_at + env_->settings.health_check_interval + good_for))
            continue;
        offer_.push_back((*nodes_)[index].guard().epoch());
        if (std::optional<standing> refusal = lack_of_room(index)) {
            offer_.pop_back();
            if (refusal->votes_from > each.standing.votes_from)
                each.standing = std::move(*refusal);
        }
    }
    if (!std::ranges::is_permutation(offer_, before)) {
        for (member& each : members_)
            each.tries = 0;
    }
}

/// The place that keeps the last server in the offer from getting one, or null. On each node
/// without room it picks the place that will be free first, and returns the last of those to
/// expire.
const terms_view::place* agreement::place_in_the_way() const {
    const auto rank = [&](const terms_view::place& taken) {
        const bool is_ours = std::ranges::any_of(*nodes_, [&](const node& each) {
            return each.is_ready() && each.guard().epoch() == taken.epoch;
        });
        return std::pair{is_ours, taken.expires};
    };
    const terms_view::place* last = nullptr;
    for (const member& each : members_) {
        if (each.view.has_place(own_.nodes, offer_.back()) ||
            each.view.has_room(own_.nodes, offer_))
            continue;
        const terms_view::place& first = *std::ranges::min_element(each.view.places(), {}, rank);
        if (last == nullptr || first.expires > last->expires)
            last = &first;
    }
    return last;
}

/// Why this node's server, which must be the last in the offer, cannot have a place. Nothing if it
/// can.
std::optional<standing> agreement::lack_of_room(std::size_t index) {
    constexpr const char* replaced = "clients used another server in its place until lately";
    constexpr const char* differs = "other clients list another server in its place; give all "
                                    "clients the same nodes, and stop a server that was replaced";
    member& each = members_[index];
    const terms_view::place* taken = place_in_the_way();
    each.refused_since = taken != nullptr ? std::min(each.refused_since, now()) : never;
    if (taken == nullptr && !is_before(each.withheld_until))
        return std::nullopt;
    if (taken == nullptr)
        return standing{node_state::recovering, each.withheld_until, replaced};

    // After a restart, the place in the way is the server's own old one, which clients may offer a
    // little longer.
    const restart_guard& guard = (*nodes_)[index].guard();
    const time_point free_from = std::max(taken->expires, each.withheld_until);
    if (taken->good_until < guard.forgot_at() + (2 * good_for))
        return standing{node_state::recovering, free_from,
                        each.standing.reason.empty() ? guard.reason() : each.standing.reason};
    if (taken->is_silent)
        return standing{node_state::recovering, free_from, replaced};
    if (taken->good_until <
        std::max(each.refused_since, guard.forgot_at() + own_.hold) + (2 * good_for))
        return standing{node_state::recovering, free_from, differs};

    // If the other server restarts, it should get its place back, and not lose a race for it.
    each.withheld_until = taken->expires + own_.hold;
    return standing{node_state::misconfigured, never, differs};
}

} // namespace redlock::core
