#include "core/nodes/agreement.hpp"

#include "core/base/validity.hpp"
#include "core/nodes/node.hpp"
#include "wire/lock_value.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace redlock::core {
namespace {

bool contains(const std::vector<std::string>& epochs, const std::string& epoch) {
    return std::ranges::find(epochs, epoch) != epochs.end();
}

std::string name_of(const wire::client_terms& other) {
    holder who = wire::read_value(other.who);
    if (who.kind == key_kind::foreign)
        return "another client";
    who.kind = key_kind::record; // A record is printed without its time left.
    return to_string(who);
}

} // namespace

agreement::agreement(environment& env, const std::vector<node>& nodes, std::size_t size)
    : env_{&env},
      nodes_{&nodes},
      own_{size, env.settings.max_ttl,
           std::chrono::ceil<milliseconds>(
               recovery_time(env.settings.max_ttl, env.settings.drift_factor))},
      members_(own_.nodes) {}

wire::announcement agreement::announce_to(std::size_t index) {
    using enum wire::announcement::mode;
    member& to = members_[index];
    wire::announcement made{.how = may_have_leases_ ? read : withdraw,
                            .terms = own_,
                            .good_for = std::chrono::ceil<milliseconds>(
                                at_most(good_for, env_->settings.drift_factor))};
    if (announcing_) {
        made.how = insisting_ ? insist : offer;
        made.known.assign(to.view.places().begin(), to.view.places().end());
        made.offered = offer_;
        to.last_sent = now();
        to.tries += to.wants_probe ? 1 : 0;
    }
    to.unanswered.push_back({now(), made.offered});
    to.wants_probe = false;
    return made;
}

void agreement::hear(std::size_t index, const wire::probe& seen) {
    member& from = members_[index];
    wire::expect(!from.unanswered.empty());
    sent_announcement sent = std::move(from.unanswered.front());
    from.unanswered.pop_front();
    if (!seen.has_terms)
        return;
    from.view.read(seen, now(), env_->settings.drift_factor);
    from.heard_at = now();
    if (!wait_for_all_)
        wait_for_all_.emplace(now(), env_->settings.patience());
    from.good_until = seen.accepted ? sent.at + good_for : long_ago;
    from.placed = std::move(sent.offered);
    std::erase_if(from.placed, [&](const std::string& epoch) {
        return !seen.accepted || !from.view.has_place(own_.nodes, epoch);
    });
}

void agreement::note_loss(std::size_t index) {
    member& lost = members_[index];
    for (terms_view::client known : lost.view.clients()) {
        known.expires = now() + known.hold; // It may have announced until just now.
        std::erase_if(remembered_, [&](const auto& older) { return older.hold <= known.hold; });
        remembered_.push_back(std::move(known));
    }
    lost.good_until = lost.withheld_until = long_ago;
    lost.refused_since = never;
}

milliseconds agreement::longest_ttl() const noexcept {
    milliseconds longest = own_.max_ttl;
    for (const member& each : members_) {
        for (const terms_view::client& other : each.view.clients())
            longest = std::max(longest, other.max_ttl);
    }
    return longest;
}

void agreement::update() {
    deadline_ = never;
    for (member& each : members_)
        deadline_ = std::min(deadline_, each.view.expire(now()));
    std::erase_if(remembered_, [&](const auto& each) { return each.expires <= now(); });
    for (std::size_t index = 0; index != members_.size(); ++index)
        members_[index].standing = confirmed_standing(index);

    const bool heard_all = has_heard_all();
    std::optional<standing> conflict = weigh_rival();
    if (!conflict)
        conflict = weigh_mixture();
    // A new client that cannot get a quorum announces nothing. Its terms would lengthen the other
    // clients' waits, or could reach a restarted node before theirs do.
    announcing_ = conflict ? insisting_ : heard_all && (established_ || could_have_quorum());
    choose_offer();
    for (std::size_t index = 0; index != members_.size(); ++index)
        pursue(index);

    // The word of a witness that is on its way may yet make a quorum possible.
    const bool is_undecided = !heard_all || (!announcing_ && awaits_witnesses());
    std::size_t agreed = 0;
    for (std::size_t index = 0; index != members_.size(); ++index) {
        member& each = members_[index];
        if (conflict)
            each.standing = *conflict;
        else if (each.standing.state == node_state::voting &&
                 (is_undecided || awaits_replies(index)))
            each.standing.state = node_state::connecting;

        each.votes_until = std::min(terms_last_until(index), each.confirmed_until);
        const bool votes = (*nodes_)[index].is_ready() && each.standing.state == node_state::voting;
        agreed += votes && has_our_terms(each) ? 1U : 0U;
        starting_ = starting_ && !votes;
    }
    established_ = established_ || all().is_quorum(agreed);
    may_have_leases_ = may_have_leases_ || established_;
}

time_point agreement::terms_last_until(std::size_t index) const {
    if (!announcing_) // No quorum is possible, and its answers only go into reports.
        return never;
    const member& each = members_[index];
    const bool has_place =
        !env_->settings.restart_guard || contains(each.placed, (*nodes_)[index].guard().epoch());
    return has_place ? each.good_until : long_ago;
}

bool agreement::has_our_terms(const member& each) const noexcept {
    return each.good_until + own_.max_ttl > now();
}

/// Whether `time` is still to come. If so, it also brings the deadline forward to that time.
bool agreement::is_before(time_point time) noexcept {
    if (now() < time)
        deadline_ = std::min(deadline_, time);
    return now() < time;
}

bool agreement::lasts(silence_timer& wait) noexcept {
    return wait.lasts(now()) && is_before(wait.deadline());
}

bool agreement::has_heard_all() {
    if (!heard_all_ && wait_for_all_)
        heard_all_ = std::ranges::none_of(*nodes_, &node::is_expected) || !lasts(*wait_for_all_);
    return heard_all_;
}

standing agreement::confirmed_standing(std::size_t index) {
    const confirmation& witnesses = (*nodes_)[index].witnesses();
    const confirmation::verdict word = witnesses.judge(now());
    members_[index].confirmed_until = word.until;
    deadline_ = std::min(deadline_, word.until);
    if (word.state == node_state::voting)
        return recovery_of(index, word.since);
    return {word.state, never,
            word.state == node_state::unconfirmed ? witnesses.why_unconfirmed(now()) : ""};
}

duration agreement::failover_pause(std::size_t index) const noexcept {
    return recovery_time(word_lasts, env_->settings.drift_factor) +
           std::max(own_.hold, (*nodes_)[index].witnesses().longest_hold());
}

standing agreement::recovery_of(std::size_t index, time_point master_since) {
    const restart_guard& guard = (*nodes_)[index].guard();
    const confirmation& witnesses = (*nodes_)[index].witnesses();
    // Whatever made the node forget may also have made its witnesses seem to have named it for
    // longer than they have.
    time_point recovered =
        witnesses.applies()
            ? std::max(guard.forgot_at(), master_since) + failover_pause(index)
            : guard.forgot_at() + recovery_time(own_.max_ttl, env_->settings.drift_factor);
    const terms_view::client* longest = nullptr;
    const auto wait_for = [&](const terms_view::client& other) {
        const time_point leases_end = std::min(guard.forgot_at() + other.hold, other.expires);
        if (other.max_ttl > own_.max_ttl && leases_end > recovered) {
            recovered = leases_end;
            longest = &other;
        }
    };
    std::ranges::for_each(remembered_, wait_for);
    for (const member& each : members_)
        std::ranges::for_each(each.view.clients(), wait_for);

    if (!is_before(recovered))
        return {node_state::voting, recovered};
    std::string reason = master_since > guard.forgot_at() + milliseconds{1}
                             ? witnesses.why_recovering()
                             : guard.reason();
    if (longest != nullptr) {
        reason += fmt::format(", and {} has a max_ttl of {:g} s", name_of(*longest),
                              interval{longest->max_ttl}.count());
    }
    return {node_state::recovering, recovered, std::move(reason)};
}

/// Refuses a list that mixes a cluster node with other servers: another client with that list may
/// reach only the cluster node, and lock there. A client that is already running just goes on
/// without a node that turns into a cluster node.
std::optional<standing> agreement::weigh_mixture() const {
    const auto is_of_cluster = [](const node& each) { return each.server().role == "cluster"; };
    if (may_have_leases_ || std::ranges::none_of(*nodes_, is_of_cluster))
        return std::nullopt;
    return standing{node_state::misconfigured, never, std::string{mixed_with_cluster}};
}

/// Of several rivals, prefers one that is running, then one with a name, then the last to announce.
std::optional<agreement::rival> agreement::find_rival() const {
    std::optional<rival> found;
    const auto rank = [](const terms_view::client& one) {
        return std::tuple{!one.is_silent, !one.who.empty(), one.good_until};
    };
    for (std::size_t index = 0; index != members_.size(); ++index) {
        for (const terms_view::client& other : members_[index].view.clients()) {
            if (sizes_conflict(own_.nodes, other.nodes) &&
                (!found || rank(other) > rank(found->terms)))
                found = rival{other, index};
        }
    }
    return found;
}

/// The standing of every node, if a rival keeps this client from locking. It is not enough to leave
/// out the nodes that have the rival's terms: the rest may still make a quorum.
std::optional<standing> agreement::weigh_rival() {
    const std::optional<rival> found = find_rival();
    rival_since_ = found ? std::min(rival_since_, now()) : never;

    // A rival gets in beside a running client only on nodes that this one could not reach.
    const auto accepted =
        std::ranges::count_if(members_, [&](const member& each) { return has_our_terms(each); });
    insisting_ = found && established_ && own_.nodes > found->terms.nodes &&
                 all().is_quorum(static_cast<std::size_t>(accepted));
    if (found && !insisting_) {
        established_ = false;
        if (found->terms.good_until > rival_since_ + (2 * good_for))
            barred_by_ = found;
    }
    // Only the client with the longer list goes on. The one with the shorter list cannot tell a
    // rival that has gone from one that is cut off.
    if (!found && barred_by_ && own_.nodes > barred_by_->terms.nodes &&
        std::ranges::all_of(*nodes_, &node::is_ready))
        barred_by_.reset();
    if (!found && !barred_by_)
        return std::nullopt;

    const auto& [other, where] = found ? *found : *barred_by_;
    const std::string fact =
        fmt::format("{} uses {} with a list of {} nodes, and this client lists {}", name_of(other),
                    (*nodes_)[where].label(), other.nodes, own_.nodes);
    if (insisting_ || (!barred_by_ && other.is_silent))
        return standing{node_state::recovering, other.expires, fact + "; its locks must end first"};
    return standing{node_state::misconfigured, never,
                    fact + "; restart the wrong one with the same nodes, or give unrelated "
                           "services a group each"};
}

bool agreement::could_have_quorum() const {
    std::size_t count = 0;
    for (std::size_t index = 0; index != members_.size(); ++index) {
        const node& each = (*nodes_)[index];
        const bool votes = each.is_ready() && members_[index].standing.state == node_state::voting;
        count += votes || each.is_expected() ? 1U : 0U;
    }
    return all().is_quorum(count);
}

bool agreement::awaits_witnesses() const {
    for (std::size_t index = 0; index != members_.size(); ++index) {
        if ((*nodes_)[index].is_ready() && members_[index].standing.state == node_state::connecting)
            return true;
    }
    return false;
}

/// Has the node probed until it has this client's terms and offer.
void agreement::pursue(std::size_t index) {
    constexpr unsigned most_tries = 4; // Then it is left to the health checks.
    member& each = members_[index];
    const auto is_placed = [&](const std::string& epoch) { return contains(each.placed, epoch); };
    each.wants_probe = each.is_awaited = false;
    if (!announcing_ || !(*nodes_)[index].is_ready() ||
        (is_before(each.good_until + own_.max_ttl) && std::ranges::all_of(offer_, is_placed))) {
        each.tries = 0;
        each.reply_wait.reset();
        return;
    }
    each.wants_probe = each.unanswered.empty() && each.tries < most_tries;
    if (each.wants_probe || !each.reply_wait)
        each.reply_wait.emplace(now(), env_->settings.patience());
    if (each.unanswered.empty() && !each.wants_probe)
        each.reply_wait.emplace();
    each.is_awaited = lasts(*each.reply_wait);
}

/// Whether a node has yet to accept this client's terms, or to give this server its place.
bool agreement::awaits_replies(std::size_t index) const {
    if (!announcing_)
        return false;
    const std::string& epoch = (*nodes_)[index].guard().epoch();
    const bool needs_place = env_->settings.restart_guard;
    if (needs_place && !contains(offer_, epoch))
        return true;
    return std::ranges::any_of(members_, [&](const member& each) {
        return each.is_awaited &&
               (!has_our_terms(each) || (needs_place && !contains(each.placed, epoch)));
    });
}

} // namespace redlock::core
