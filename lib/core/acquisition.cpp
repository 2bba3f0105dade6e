#include "core/acquisition.hpp"

#include "core/context.hpp"
#include "core/diagnosis.hpp"
#include "core/holding.hpp"
#include "core/validity.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

constexpr unsigned most_quick_retries = 10;
constexpr duration shortest_delay = milliseconds{1};
constexpr duration longest_delay = milliseconds{100};

/// The wall clock orders tokens across nodes that have forgotten their counters.
std::uint64_t propose_fence(context& shared) {
    const std::int64_t clock =
        shared.world.now.wall.time_since_epoch() / std::chrono::microseconds{1};
    shared.last_fence = std::max(shared.last_fence + 1,
                                 static_cast<std::uint64_t>(std::max<std::int64_t>(clock, 0)));
    return shared.last_fence;
}

/// Whether the nodes that refused an attempt show a holder that an earlier look also showed.
bool seen_again(const report& earlier, const report& later) {
    return earlier.holder && std::ranges::any_of(later.nodes, [&](const node_report& node) {
               return node.holder && same_holder(*node.holder, *earlier.holder);
           });
}

} // namespace

void acquisition::advance() {
    if (round_.get() != nullptr)
        return;
    if (place_)
        return follow_queue();
    if (awaits_own_address(shared()))
        return await_node_change();
    if (!asked().adopts.empty())
        return adopt();
    const bool to_queue =
        asked().wait && (expects_queue() || shared().contention.was_seen(asked().key));
    if (!to_queue || obstacle(current_answers(shared().nodes)))
        return attempt();
    if (may_queue())
        place_ = std::make_unique<queue_place>(shared(), id(), asked(), key_ttl(), ticket());
}

milliseconds acquisition::key_ttl() const noexcept {
    const lease_terms& terms = asked().terms;
    return terms.max_hold
               ? std::min(terms.ttl, ttl_for(*terms.max_hold, shared().world.settings.drift_factor))
               : terms.ttl;
}

void acquisition::attempt() {
    claim_ = shared().new_claim(asked());
    request asking{action::acquire, claim_, key_ttl()};
    if (!asked().adopts.empty()) {
        asking.action = action::swap;
        asking.text = asked().adopts;
    } else if (asked().fence || asked().shared) {
        asking.action = action::take;
        asking.number = asked().fence ? static_cast<std::int64_t>(propose_fence(shared())) : 0;
    }
    attempt_ = shared().nodes.start(std::move(asking));
    attempt_started_ = now();
    fence_is_proposal_ = true;
    round_ = watch(attempt_);
}

/// A swap that reached only a minority would spoil the export there for a later try.
void acquisition::adopt() {
    const answers states = current_answers(shared().nodes);
    if (const std::optional<errc> cause = obstacle(states))
        fail(describe(shared(), states, *cause));
    else if (states.tally() == verdict::won)
        attempt();
    else
        await_node_change();
}

void acquisition::on_hand_off(const hand_off& heard) {
    if (place_)
        place_->on_hand_off(heard);
}

void acquisition::follow_queue() {
    keep_ticket(place_->ticket());
    expect_queue();
    if (std::optional<victory> won = place_->won()) {
        shared().contention.note(asked().key, attempt_ || place_->had_to_wait());
        victory_ = std::move(*won);
        claim_ = victory_.claim;
        attempt_ = nullptr;
        attempt_started_ = now();
        fence_is_proposal_ = true;
        place_.reset();
        return on_victory();
    }
    // A waiter that cannot win must leave, or it would keep nodes from those that can.
    if (const std::optional<errc> cause = place_->outage()) {
        report blocked = describe(shared(), *place_->refusal(), *cause);
        attempt_started_ = now();
        withdraw();
        return wait_or_fail(std::move(blocked));
    }
    wake_at(std::min(asked().deadline, place_->advance()));
    await_node_change();
}

void acquisition::on_progress(round& from, std::size_t /*node*/) {
    if (from.request().action == action::inspect)
        return on_inspection(from);
    const verdict result = from.answers().tally();
    if (result == verdict::won)
        on_round_won(from);
    else if (result == verdict::lost && !may_prove_permanent(from.answers()))
        on_lost(from);
}

void acquisition::on_round_won(const round& won) {
    const time_point until =
        valid_until(won.started(), won.request().ttl, shared().world.settings.drift_factor);
    if (&won == attempt_.get()) {
        victory_ = {claim_, won.answers(), won.started(), until};
    } else if (now() < victory_.valid_until) {
        victory_.valid_until = std::max(victory_.valid_until, until);
        victory_.is_short = false;
    }
    victory_.fence = static_cast<std::uint64_t>(won.request().number);

    // An earlier holder's token is on a quorum, so one of this quorum's counters is at least as
    // large. The proposal stands only if it beat them all; otherwise a second round records a
    // token that does, on a quorum where the key is still ours.
    if (victory_.fence != 0 && std::exchange(fence_is_proposal_, false) &&
        won.largest_counter() >= victory_.fence && now() < victory_.valid_until)
        return confirm(won.largest_counter() + 1);
    on_victory();
}

void acquisition::on_victory() {
    if (now() >= victory_.valid_until) {
        report late = describe(shared(), victory_.votes, errc::too_slow);
        withdraw();
        if (asked().wait && ++slow_attempts_ < most_slow_attempts)
            return wait_or_fail(std::move(late));
        return fail(std::move(late));
    }
    if (asked().fence && victory_.fence == 0)
        return confirm(propose_fence(shared()));
    if (victory_.is_short && !asked().terms.auto_renew)
        return confirm(0);
    if (reenter()) // Another reader of the same owner has won meanwhile.
        return;
    succeed();
    shared().launch<holding>(id(), victory_, asked());
}

void acquisition::confirm(std::uint64_t fence) {
    shared().last_fence = std::max(shared().last_fence, fence);
    round_ = watch(shared().nodes.start(
        {action::confirm, claim_, key_ttl(), static_cast<std::int64_t>(fence)}));
}

void acquisition::on_lost(const round& lost) {
    if (!asked().adopts.empty()) {
        report stale = describe(shared(), lost, swap_failure(lost.answers()));
        if (stale.code == errc::lost)
            stale.detail = "the export has expired, or was adopted before";
        return fail(std::move(stale));
    }
    const std::optional<errc> cause = obstacle(lost.answers());
    attempt_ = round_.get();
    withdraw();
    if (!cause && asked().wait) { // The queue settles a split vote too.
        expect_queue();
        return resume();
    }
    if (!cause) {
        // SET NX does not say who is in the way, or whether anyone won.
        round_ = watch(shared().nodes.start(
            {action::inspect, std::make_shared<claim>(claim{.key = asked().key})}));
        return;
    }
    report blocked = describe(shared(), lost, *cause);
    if (lost.answers().count(answer::interrupted) != 0 && retry_soon())
        obstacle_ = std::make_unique<report>(std::move(blocked));
    else
        wait_or_fail(std::move(blocked));
}

void acquisition::on_inspection(const round& look) {
    // A node can read a key and still refuse to write one, as when it is out of memory.
    answers merged = look.answers();
    for (const remark& said : attempt_->remarks())
        merged[said.node] = attempt_->answers()[said.node];
    const std::optional<errc> cause = obstacle(merged);
    if (cause ? may_prove_permanent(merged)
              : merged.count(answer::held, answer::absent) < quorum(merged.size()))
        return;
    round_.unwatch();
    if (reenter()) // Another call of the same owner has won meanwhile.
        return;

    report seen = describe(shared(), look, cause.value_or(errc::busy));
    for (const remark& said : attempt_->remarks())
        seen.nodes[said.node] = {seen.nodes[said.node].address, merged[said.node], said.detail};

    // After a split vote nobody holds the lock, and if all gave up then nobody would run.
    const bool someone_holds =
        sightings(seen) >= quorum(merged.size()) || (obstacle_ && seen_again(*obstacle_, seen));
    const bool undecided = cause ? merged.count(answer::interrupted) != 0 : !someone_holds;
    if (!undecided || !retry_soon())
        return fail(std::move(seen));
    if (seen.holder) {
        seen.code = errc::timed_out; // One sighting is too little for busy.
        obstacle_ = std::make_unique<report>(std::move(seen));
    }
}

bool acquisition::retry_soon() {
    if (quick_retries_ == most_quick_retries)
        return false;
    ++quick_retries_;
    back_off();
    return true;
}

void acquisition::wait_or_fail(report blocked) {
    if (!asked().wait || blocked.code == errc::misconfigured || blocked.code == errc::name_conflict)
        return fail(std::move(blocked));
    obstacle_ = std::make_unique<report>(std::move(blocked));
    back_off();
}

/// Rivals separate only if their delays differ by about the length of an attempt. One that took
/// longer than the node timeout was paused, which says nothing about the next.
void acquisition::back_off() {
    const duration attempt_length =
        std::clamp(now() - attempt_started_, shortest_delay, shared().world.settings.node_timeout);
    const duration longest = std::min(attempt_length * (1U << std::min(failures_++, 7U)),
                                      std::max(longest_delay, attempt_length));
    wake_at(
        std::min(asked().deadline, now() + shared().world.random.between(longest / 8, longest)));
}

void acquisition::withdraw() {
    round_.unwatch();
    if (place_)
        claim_ = std::exchange(place_, nullptr)->claim();
    if (claim_ && !claim_->withdrawn)
        shared().nodes.withdraw(claim_);
}

std::optional<report> acquisition::obstacle_so_far() const {
    if (const round* refusal = place_ ? place_->refusal() : nullptr)
        return describe(shared(), *refusal, obstacle(refusal->answers()).value_or(errc::busy));
    return obstacle_ ? std::optional{*obstacle_} : std::nullopt;
}

report acquisition::unfinished(error_code code) const {
    return attempt_ ? describe(shared(), *attempt_, code) : contender::unfinished(code);
}

} // namespace redlock::core
