#include "core/queue_place.hpp"

#include "core/context.hpp"
#include "core/diagnosis.hpp"
#include "core/validity.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace redlock::core {
namespace {

/// A waiter may freeze or die with a grant, so it gets no more than this until it renews.
constexpr milliseconds longest_grant{2000};
constexpr milliseconds longest_silent_grant{500};

/// Between looks: to stay in the queue and make up for lost notices, and where none will come.
constexpr duration slow_pace = wire::queue_patience / 4;
constexpr duration quick_pace = milliseconds{20};

} // namespace

queue_place::queue_place(context& shared, call_id call, const acquire_request& asked,
                         milliseconds ttl, std::int64_t ticket)
    : shared_{&shared},
      call_{call},
      asked_{&asked},
      ttl_{std::min(ttl, longest_grant)},
      is_short_{ttl_ < ttl},
      ticket_{ticket} {
    if (ticket_ == 0)
        ticket_ = -std::max<std::int64_t>(
            shared.world.now.wall.time_since_epoch() / std::chrono::microseconds{1}, 1);
    shared.nodes.listen();
    enter();
}

time_point queue_place::now() const noexcept {
    return shared_->world.now.steady;
}

std::optional<errc> queue_place::outage() const {
    const answers& given = look_.get()->answers();
    return may_prove_permanent(given) ? std::nullopt : obstacle(given);
}

/// A grant to an earlier value may have been released since, so it never counts again.
void queue_place::enter() {
    claim_ = shared_->new_claim(*asked_);
    attempt_ = ++shared_->last_queued_attempt;
    granted_until_.fill(long_ago);
    yield_at_ = never;
    look();
}

void queue_place::look() {
    listening_ = shared_->nodes.hears_notices();
    std::string terms = listening_
                            ? wire::write_terms(ttl_, {call_, attempt_, now().time_since_epoch()},
                                                shared_->world.channel)
                            : wire::write_terms(std::min(ttl_, longest_silent_grant), {}, {});
    look_ = {shared_->nodes.start({action::wait, claim_, ttl_, ticket_, std::move(terms)}), *this};
    const duration pace = listening_ ? slow_pace : quick_pace;
    next_look_ = now() + shared_->world.random.between(pace * 3 / 4, pace);
}

void queue_place::on_answer(round& from, std::size_t node) {
    const auto said = std::ranges::find(from.remarks(), node, &remark::node);
    const std::optional<holder> nobody;
    const std::optional<holder>& seen = said != from.remarks().end() ? said->holder : nobody;
    if (from.answers()[node] == answer::granted) {
        const time_point until =
            core::valid_until(from.started(), ttl_, shared_->world.settings.drift_factor);
        granted_until_.at(node) = std::max(granted_until_.at(node), until);
    }
    if (seen && seen->value == claim_->value) {
        see_grant(); // Also where it is no vote: the holder needs that node for its repair.
    } else if (seen) {
        // Nobody hands on a lock that expires, or that another library releases.
        const duration left = seen->expires_in + milliseconds{1};
        next_look_ =
            std::min(next_look_,
                     now() + (seen->kind == key_kind::foreign ? std::min(left, quick_pace) : left));
    }

    if (ticket_ < 0 &&
        from.answers().count(answer::granted, answer::held) >= quorum(from.answers().size()))
        settle_ticket(from);
    if (from.answers().tally() == verdict::lost && refusal_ != &from) {
        refusal_ = &from;
        round_trip_ = std::min(now() - from.started(), shared_->world.settings.node_timeout);
    }
    shared_->nudge(call_);
}

/// Whoever came earlier is in the queue of one of this quorum, so the largest of its tickets is
/// behind them all, whatever the clocks say. While those agree, the proposal stands everywhere.
void queue_place::settle_ticket(const round& first_look) {
    const std::int64_t proposal = -ticket_;
    ticket_ = std::max(proposal, static_cast<std::int64_t>(first_look.largest_counter()));
    if (ticket_ != proposal)
        next_look_ = now();
}

void queue_place::on_hand_off(const hand_off& heard) {
    const wire::grant_notice& notice = heard.notice;
    if (notice.request.attempt != attempt_)
        return;

    see_grant();
    if (heard.is_vote) {
        // The key outlives the request's arrival by the lifetime, and the request started before.
        const time_point until =
            core::valid_until(time_point{notice.request.started}, notice.lifetime,
                              shared_->world.settings.drift_factor);
        granted_until_.at(heard.node) =
            std::max(granted_until_.at(heard.node), std::min(until, now() + ttl_));
    }
    // What notices cannot settle, a look can.
    if (!heard.is_vote || valid_until() != long_ago)
        next_look_ = now();
    shared_->nudge(call_);
}

/// The other nodes' grants should follow within a round trip or two. If they keep not coming, a
/// holder has those nodes, and there is no hurry.
void queue_place::see_grant() {
    if (yield_at_ != never)
        return;
    const duration least = milliseconds{4} + (2 * round_trip_);
    const duration patience =
        std::min(least * (1U << std::min(yields_, 8U)), std::max(slow_pace, least));
    yield_at_ = now() + shared_->world.random.between(patience, patience * 3 / 2);
}

/// Until when a quorum's grants last.
time_point queue_place::valid_until() const {
    std::array<time_point, max_nodes> sorted = granted_until_;
    const auto needed = static_cast<std::ptrdiff_t>(quorum(shared_->nodes.size()) - 1);
    std::ranges::nth_element(sorted, sorted.begin() + needed, std::greater{});
    return *(sorted.begin() + needed);
}

std::optional<victory> queue_place::won() const {
    const round& latest = *look_.get();
    const time_point until = valid_until();
    if (latest.answers().tally() == verdict::won)
        return victory{claim_, latest.answers(), latest.started(), until, 0, is_short_};

    if (until < now() + (ttl_ / 2))
        return std::nullopt;
    answers votes{shared_->nodes.size()};
    for (std::size_t node = 0; node != votes.size(); ++node)
        votes[node] = granted_until_.at(node) >= until ? answer::granted : answer::pending;
    return victory{claim_, votes, now(), until, 0, true};
}

/// Whether the nodes have terms that no longer fit this client's subscriptions.
bool queue_place::is_out_of_date() const noexcept {
    const auto is_newer = [&](const listener& each) {
        return each.since() != never && each.since() > look_.get()->started();
    };
    return listening_ != shared_->nodes.hears_notices() ||
           (listening_ && std::ranges::any_of(shared_->nodes.listeners(), is_newer));
}

time_point queue_place::advance() {
    // The answers that are still to come may be the ones that it needs.
    const answers& given = look_.get()->answers();
    if (given.tally() == verdict::pending || may_prove_permanent(given))
        return never;
    if (now() >= yield_at_ && valid_until() <= now()) {
        // Two waiters with a minority each would wait for each other for ever.
        ++yields_;
        shared_->nodes.withdraw(claim_);
        enter();
    } else if (now() >= std::min(next_look_, yield_at_) || is_out_of_date()) {
        if (now() >= yield_at_) // It has a quorum, which only needs a fresh look.
            yield_at_ = valid_until();
        look();
    } else {
        return std::min(next_look_, yield_at_);
    }
    return never;
}

} // namespace redlock::core
