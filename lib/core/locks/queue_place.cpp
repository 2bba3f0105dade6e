#include "core/locks/queue_place.hpp"

#include "core/base/validity.hpp"
#include "core/nodes/diagnosis.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace redlock::core {
namespace {

/// A waiter may freeze or die with a grant, so it gets no more than this until it renews.
constexpr milliseconds longest_grant{2000};
constexpr milliseconds longest_silent_grant{500};

/// The time between polls. The slow pace keeps a waiter in the queue and makes up for lost notices.
/// The quick pace is for a waiter that gets no notices.
constexpr duration slow_pace = wire::queue_patience / 4;
constexpr duration quick_pace = milliseconds{20};

/// The fewest fences to set aside for turns, since further calls may join the waiter's line between
/// its last poll and its grant.
constexpr std::uint16_t fences_for_latecomers = 32;

} // namespace

queue_place::queue_place(scheduler& operations, node_set& nodes, claim_source& claims,
                         lock_table& table, const line_place& waiter, milliseconds ttl)
    : operations_{&operations},
      nodes_{&nodes},
      claims_{&claims},
      table_{&table},
      waiter_{&waiter},
      ttl_{std::min(ttl, longest_grant)},
      is_short_{ttl_ < ttl},
      ticket_{waiter.ticket} {
    if (waiter.ticket == 0)
        ticket_ = {env().now.wall_microseconds(), true};
    nodes.subscribe();
    enter();
}

std::optional<errc> queue_place::outage() const {
    const answers& given = poll_.get()->answers();
    return may_prove_permanent(given) ? std::nullopt : obstacle(given);
}

/// A grant to an earlier value may have been released since, so it never counts again.
void queue_place::enter() {
    claim_ = claims_->new_claim(*waiter_, *nodes_);
    attempt_ = claims_->new_attempt_number();
    granted_until_.fill(long_ago);
    yield_at_ = never;
    poll();
}

void queue_place::poll() {
    subscribed_ = nodes_->hears_notices();
    wire::wait_request asked{waiter_->call(), attempt_, now().time_since_epoch()};
    if (waiter_->asked().fence) {
        // Anew each time: an old proposal could be below fences that the nodes have since
        // forgotten.
        const auto [first, spare] =
            claims_->propose_fence(claim_->key, nodes_->clock(),
                                   std::max(table_->turns_after(*waiter_), fences_for_latecomers));
        fence_ = first;
        spare_fences_ = spare;
        asked.counter = wire::fence_counter(claim_->key);
        asked.fence = fence_ + spare_fences_;
    }
    recorded_.reset();
    std::string terms = subscribed_
                            ? wire::write_terms(ttl_, asked, nodes_->channel())
                            : wire::write_terms(std::min(ttl_, longest_silent_grant), asked, {});
    poll_ = {nodes_->start(claim_, ask::wait{ttl_, ticket_, std::move(terms)}), *this};
    // A grant whose notice is lost must not expire between two polls.
    const duration pace =
        subscribed_ ? std::clamp<duration>(ttl_ * 3 / 4, quick_pace, slow_pace) : quick_pace;
    next_poll_ = now() + env().random.between(pace * 3 / 4, pace);
}

void queue_place::on_answer(round& from, std::size_t node) {
    const auto said = std::ranges::find(from.details(), node, &node_detail::node);
    const std::optional<holder> nobody;
    const std::optional<holder>& seen = said != from.details().end() ? said->holder : nobody;
    if (from.answers()[node] == answer::granted) {
        const time_point until =
            core::valid_until(from.started(), ttl_, env().settings.drift_factor);
        granted_until_.at(node) = std::max(granted_until_.at(node), until);
        recorded_.set(node);
    }
    if (seen && seen->value == claim_->value) {
        see_grant(); // Even if it is no vote: the holder needs this node for its repair.
    } else if (seen) {
        // Nobody hands on a lock that expires, or that another library releases.
        const duration left = seen->expires_in + milliseconds{1};
        next_poll_ =
            std::min(next_poll_,
                     now() + (seen->kind == key_kind::foreign ? std::min(left, quick_pace) : left));
        if (may_linger(*seen)) // Nodes may show different holders.
            nodes_->start_on(node,
                             std::make_shared<core::claim>(core::claim{claim_->key, seen->value}),
                             ask::recall{});
    }

    if (ticket_.is_proposal && from.answers().has_quorum(answer::granted, answer::held))
        settle_ticket(from);
    if (from.answers().tally() == verdict::lost && refusal_ != &from) {
        refusal_ = &from;
        round_trip_ = std::min(now() - from.started(), env().settings.node_timeout);
    }
    operations_->nudge(waiter_->call());
}

/// Every earlier waiter is queued on some node of this quorum. So the largest ticket that the
/// quorum gave is behind them all, whatever the clocks say. While the clocks agree, no node raises
/// the proposal.
void queue_place::settle_ticket(const round& first_poll) {
    ticket_.is_proposal = false;
    if (first_poll.largest_ticket() > ticket_.number) {
        ticket_.number = first_poll.largest_ticket();
        next_poll_ = now();
    }
}

void queue_place::on_hand_off(const hand_off& heard) {
    const wire::grant_notice& notice = heard.notice;
    if (notice.request.attempt != attempt_)
        return;

    see_grant();
    if (heard.is_vote) {
        // The key outlives the request's arrival by the lifetime, and the request started before.
        const time_point until = core::valid_until(time_point{notice.request.started},
                                                   notice.lifetime, env().settings.drift_factor);
        granted_until_.at(heard.node) =
            std::max(granted_until_.at(heard.node), std::min(until, now() + ttl_));
        if (notice.request.fence == fence_ + spare_fences_ &&
            notice.counter < wire::fence_limit - 1) {
            recorded_.set(heard.node);
            poll_.get()->see_counter(notice.counter);
        }
    }
    // What notices cannot settle, a poll can.
    if (!heard.is_vote || valid_until() != long_ago)
        next_poll_ = now();
    operations_->nudge(waiter_->call());
}

/// One node has granted the lock, so this sets when to yield. The other nodes' grants should follow
/// within a round trip or two. If they keep not coming, a holder has those nodes, and there is no
/// hurry.
void queue_place::see_grant() {
    if (yield_at_ != never)
        return;
    const duration least = milliseconds{4} + (2 * round_trip_);
    const duration patience =
        std::min(least * (1U << std::min(yields_, 8U)), std::max(slow_pace, least));
    yield_at_ = now() + env().random.between(patience, patience * 3 / 2);
}

/// Until when a quorum's grants last.
time_point queue_place::valid_until() const {
    const auto grants = std::span{granted_until_}.first(nodes_->size());
    return nodes_->voters()
        .completing(per_node<time_point>{grants.begin(), grants.end()})
        .value_or(long_ago);
}

/// As for an attempt, the proposal stands if it beat the counters of a quorum that had the key.
std::uint64_t queue_place::settled_fence() const noexcept {
    return nodes_->voters().is_quorum(recorded_.count()) && poll_.get()->largest_counter() < fence_
               ? fence_
               : 0;
}

std::optional<grant> queue_place::won() const {
    const round& latest = *poll_.get();
    const time_point until = valid_until();
    if (latest.answers().tally() == verdict::won)
        return grant{claim_,          latest.answers(), latest.started(), until,
                     settled_fence(), is_short_,        spare_fences_};

    if (until < now() + (ttl_ / 2))
        return std::nullopt;
    answers votes{nodes_->size()};
    for (std::size_t node = 0; node != votes.size(); ++node)
        votes[node] = granted_until_.at(node) >= until ? answer::granted : answer::pending;
    return grant{claim_, votes, now(), until, settled_fence(), true, spare_fences_};
}

/// Whether the nodes have terms that no longer fit this client's subscriptions.
bool queue_place::is_out_of_date() const noexcept {
    return subscribed_ != nodes_->hears_notices() ||
           (subscribed_ && nodes_->has_subscribed_after(poll_.get()->started()));
}

time_point queue_place::advance() {
    // The answers that are still to come may be the ones that it needs.
    const answers& given = poll_.get()->answers();
    if (given.tally() == verdict::pending || may_prove_permanent(given))
        return never;
    if (now() >= yield_at_ && valid_until() <= now()) {
        // Two waiters with a minority each would wait for each other for ever.
        ++yields_;
        nodes_->withdraw(claim_);
        enter();
    } else if (now() >= std::min(next_poll_, yield_at_) || is_out_of_date()) {
        if (now() >= yield_at_) // It has a quorum, which only needs a fresh poll.
            yield_at_ = valid_until();
        poll();
    } else {
        return std::min(next_poll_, yield_at_);
    }
    return never;
}

} // namespace redlock::core
