#include "core/locks/acquisition.hpp"

#include "core/base/validity.hpp"
#include "core/locks/holding.hpp"
#include "core/locks/scheduler.hpp"
#include "core/nodes/diagnosis.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

constexpr unsigned most_quick_retries = 10;
constexpr duration shortest_delay = milliseconds{1};
constexpr duration longest_delay = milliseconds{100};

} // namespace

void acquisition::advance() {
    if (stage_ == stage::in_outage && can_only_sleep())
        await_end_of_outage();
    else if (stage_ == stage::idle || stage_ == stage::in_outage || stage_ == stage::unqueued)
        begin();
    else if (stage_ == stage::queued)
        follow_queue();
}

/// Keeps the client's counts of the calls in each stage.
void acquisition::enter(stage next) noexcept {
    capacity& room = services().room;
    const auto count_of = [&](stage which) -> std::size_t* {
        if (which == stage::attempting)
            return &room.attempts;
        if (which == stage::queued)
            return &room.queue_places;
        return which == stage::unqueued ? &room.unqueued : nullptr;
    };
    if (std::size_t* left = count_of(std::exchange(stage_, next)))
        --*left;
    if (std::size_t* entered = count_of(next))
        ++*entered;
}

void acquisition::on_admitted() {
    if (stage_ == stage::awaiting_room)
        begin(true);
}

void acquisition::begin(bool is_admitted) {
    enter(stage::idle);
    if (change_nodes()) {
        attempt_ = nullptr;
        claim_ = nullptr;
    }
    if (services().servers.is_undecided() || nodes().is_starting())
        return await_node_change();
    if (is_adoption())
        return adopt();
    if (asked().lingers())
        nodes().subscribe();
    capacity& room = services().room;
    const bool to_queue = asked().wait && room.queue_places < capacity::most_queue_places &&
                          (place().expects_queue || table().contention().was_seen(asked().key));
    if (to_queue && !outage_of(nodes())) {
        if (!may_queue())
            return;
        enter(stage::queued);
        queue_ = std::make_unique<queue_place>(operations(), nodes(), services().claims, table(),
                                               place(), key_ttl());
    } else if (is_admitted ||
               (room.attempts < capacity::most_attempts && room.waiting_to_attempt.empty())) {
        attempt();
    } else {
        enter(stage::awaiting_room);
        room.waiting_to_attempt.push_back(id());
    }
}

void acquisition::drain() {
    if (!is_adoption())
        cancel(id());
}

milliseconds acquisition::key_ttl() const noexcept {
    const lease_terms& terms = asked().terms;
    return terms.max_hold ? std::min(terms.ttl, ttl_for(*terms.max_hold, config().drift_factor))
                          : terms.ttl;
}

void acquisition::await(stage next, round_ptr started) {
    enter(next);
    round_ = watch(std::move(started));
}

/// The nodes' counters are raised past the fences of the turns that may follow.
void acquisition::propose_fence() {
    const auto [first, spare] =
        services().claims.propose_fence(asked().key, nodes().clock(), table().turns_after(place()));
    grant_.fence = first;
    grant_.spare_fences = spare;
}

void acquisition::attempt() {
    claim_ = services().claims.new_claim(place(), nodes());
    grant_.fence = 0;
    if (asked().fence && !is_adoption())
        propose_fence();
    if (is_adoption())
        attempt_ = nodes().start(claim_, ask::swap{key_ttl(), *asked().adopts});
    else if (asked().fence || asked().shared)
        attempt_ = nodes().start(claim_, ask::take{key_ttl(), last_fence()});
    else
        attempt_ = nodes().start(claim_, ask::acquire{key_ttl()});
    const bool may_be_refused =
        !asked().wait && !is_adoption() && table().contention().expects_refusal();
    early_inspection_ = may_be_refused ? nodes().inspect(asked().key) : nullptr;
    attempt_started_ = now();
    await(stage::attempting, attempt_);
}

/// Starts only once a quorum can vote. A swap that reached only a minority would replace the
/// exported value on those nodes, and a later adoption would not find it there.
void acquisition::adopt() {
    const answers states = current_answers(nodes());
    if (const std::optional<errc> cause = obstacle(states))
        fail(describe(nodes(), states, *cause));
    else if (states.tally() == verdict::won)
        attempt();
    else
        await_node_change();
}

void acquisition::on_hand_off(const hand_off& heard) {
    if (stage_ == stage::queued)
        queue_->on_hand_off(heard);
}

void acquisition::follow_queue() {
    place().ticket = queue_->ticket();
    place().expects_queue = true;
    if (std::optional<grant> won = queue_->won()) {
        place().expects_queue = attempt_ || queue_->had_to_wait();
        table().contention().note(asked().key, place().expects_queue);
        grant_ = std::move(*won);
        claim_ = grant_.claim;
        attempt_ = nullptr;
        attempt_started_ = now();
        const std::uint64_t fence = std::exchange(queue_, nullptr)->next_fence();
        enter(stage::idle);
        if (asked().fence && grant_.fence == 0 && now() < grant_.valid_until)
            return confirm(stage::proposing_fence, fence);
        return on_granted();
    }
    // A waiter that cannot win must leave, or it would keep nodes from those that can.
    if (const std::optional<errc> cause = queue_->outage()) {
        report blocked = describe(nodes(), *queue_->refusal(), *cause);
        attempt_started_ = now();
        withdraw();
        return wait_or_fail(std::move(blocked));
    }
    wake_at(std::min(asked().deadline, queue_->advance()));
    await_node_change();
}

void acquisition::on_progress(round& from, std::size_t /*node*/) {
    if (stage_ == stage::inspecting)
        return on_inspection(from);
    if (stage_ == stage::recalling)
        return on_recall_answered(from.answers());
    const verdict result = from.answers().tally();
    if (result == verdict::won)
        on_round_won(from);
    else if (result == verdict::lost && !may_prove_permanent(from.answers()))
        on_round_lost(from);
}

void acquisition::on_round_won(const round& won) {
    const time_point until = valid_until(won.started(), key_ttl(), config().drift_factor);
    if (stage_ == stage::attempting) {
        grant_ = {claim_,       won.answers(), won.started(),      until,
                  grant_.fence, false,         grant_.spare_fences};
    } else if (now() < grant_.valid_until) {
        grant_.valid_until = std::max(grant_.valid_until, until);
        grant_.is_short = false;
    }

    // An earlier holder's fence is on a quorum, so one of this quorum's counters is at least as
    // large. The proposal stands only if it beat them all; otherwise a second round records a
    // fence that does, on a quorum where the key is still ours.
    if (stage_ != stage::confirming && grant_.fence != 0 && won.largest_counter() >= grant_.fence &&
        now() < grant_.valid_until)
        return confirm(stage::confirming, won.largest_counter() + 1);
    on_granted();
}

void acquisition::on_granted() {
    if (now() >= grant_.valid_until) {
        report late = describe(nodes(), grant_.votes, errc::too_slow);
        withdraw();
        if (asked().wait && ++slow_attempts_ < most_slow_attempts)
            return wait_or_fail(std::move(late));
        return fail(std::move(late));
    }
    if (asked().fence && grant_.fence == 0) {
        propose_fence();
        return confirm(stage::proposing_fence, grant_.fence);
    }
    // A slot that was handed over has yet to be entered under its semaphore's name.
    if ((grant_.is_short && !asked().terms.auto_renew) ||
        (asked().slot_of != 0 && stage_ == stage::idle))
        return confirm(stage::confirming, grant_.fence);
    if (!reenter()) // Another reader of the same owner may have won meanwhile.
        hold();
}

void acquisition::hold() {
    enter(stage::idle);
    const bool has_turns = table().turns_after(place()) != 0;
    std::vector<call_id> readers;
    if (!place().is_linked())
        table().contention().note_try(false);
    else if (asked().shared)
        readers = table().line_of(place()).let_readers_go(place(), operations());
    else if (has_turns)
        table().line_of(place()).note_grant();
    succeed();
    auto& held = operations().launch<holding>(id(), nodes(), table(), grant_, asked());
    if (has_turns)
        table().begin_tenure(nodes(), held, grant_, place());
    if (is_recalled_)
        held.on_recall();
    for (const call_id reader : readers)
        operations().find(reader)->on_turn(held);
}

void acquisition::confirm(stage next, std::uint64_t fence) {
    grant_.fence = fence;
    grant_.spare_fences =
        services().claims.spare_after(fence, nodes().clock(), grant_.spare_fences);
    await(next, nodes().start(claim_, ask::confirm{key_ttl(), last_fence()}));
}

/// A waiter need not find out whether anyone holds the lock: the queue settles a split vote too.
void acquisition::wait_for_holder() {
    place().expects_queue = true;
    if (services().room.queue_places < capacity::most_queue_places)
        return resume();
    if (!may_queue())
        return;
    enter(stage::unqueued);
    const duration pace = services().room.pace_of_unqueued();
    wake_at(std::min(asked().deadline, now() + random().between(pace / 2, pace * 3 / 2)));
}

void acquisition::on_round_lost(const round& lost) {
    if (is_adoption()) {
        report stale = describe(nodes(), lost, swap_failure(lost.answers()));
        if (stale.code == errc::lost)
            stale.detail = "the export has expired, or was adopted before";
        return fail(std::move(stale));
    }
    const std::optional<errc> cause = obstacle(lost.answers());
    attempt_ = round_.get();
    withdraw();
    if (!cause && asked().wait)
        return wait_for_holder();
    if (!cause)
        return inspect();
    report blocked = describe(nodes(), lost, *cause);
    if (lost.answers().count(answer::interrupted) != 0 && retry_soon())
        obstacle_ = std::make_unique<report>(std::move(blocked));
    else
        wait_or_fail(std::move(blocked));
}

bool acquisition::retry_soon() {
    if (quick_retries_ == most_quick_retries)
        return false;
    ++quick_retries_;
    back_off();
    return true;
}

bool acquisition::can_only_sleep() const {
    const std::optional<errc> cause = outage_of(nodes());
    return cause && !is_permanent(*cause) && &nodes() == &services().servers.nodes_for(asked().key);
}

void acquisition::wait_or_fail(report blocked) {
    if (!asked().wait || is_permanent(blocked.code))
        return fail(std::move(blocked));
    if (can_only_sleep()) {
        obstacle_ = nullptr;
        enter(stage::in_outage);
        wake_at(asked().deadline);
        return await_end_of_outage();
    }
    obstacle_ = std::make_unique<report>(std::move(blocked));
    back_off();
}

/// Rivals stop colliding only if their delays differ by about the length of an attempt. An attempt
/// that took longer than the node timeout was paused, which says nothing about the next.
void acquisition::back_off() {
    const duration attempt_length =
        std::clamp(now() - attempt_started_, shortest_delay, config().node_timeout);
    const duration longest = std::min(attempt_length * (1U << std::min(failures_++, 7U)),
                                      std::max(longest_delay, attempt_length));
    wake_at(std::min(asked().deadline, now() + random().between(longest / 8, longest)));
}

void acquisition::withdraw() {
    round_.unwatch();
    if (stage_ == stage::queued)
        claim_ = std::exchange(queue_, nullptr)->claim();
    enter(stage::idle);
    if (claim_ && !claim_->withdrawn)
        nodes().withdraw(claim_);
}

std::optional<report> acquisition::obstacle_so_far() const {
    if (const round* refusal = stage_ == stage::queued ? queue_->refusal() : nullptr)
        return describe(nodes(), *refusal, obstacle(refusal->answers()).value_or(errc::busy));
    if (const std::optional<errc> cause =
            stage_ == stage::in_outage ? outage_of(nodes()) : std::nullopt)
        return describe(nodes(), current_answers(nodes()), *cause);
    return obstacle_ ? std::optional{*obstacle_} : std::nullopt;
}

report acquisition::unfinished(error_code code) const {
    return attempt_ ? describe(nodes(), *attempt_, code) : lock_call::unfinished(code);
}

} // namespace redlock::core
