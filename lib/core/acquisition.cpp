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
constexpr unsigned most_slow_attempts = 3;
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
               return node.holder && node.holder->value == earlier.holder->value;
           });
}

} // namespace

void acquisition::start() {
    if (reenter())
        return;
    if (now() >= asked_.deadline)
        return give_up(errc::timed_out);
    wake_at(asked_.deadline);
    if (awaits_own_address(shared()))
        return await_node_change();
    // A swap that reached only a minority would spoil the export there for a later try.
    if (!asked_.adopts.empty()) {
        const answers states = current_answers(shared().nodes);
        if (const std::optional<errc> cause = obstacle(states))
            return fail(describe(shared(), states, *cause));
        if (states.tally() != verdict::won)
            return await_node_change();
    }
    attempt();
}

bool acquisition::reenter() {
    if (!asked_.owner || !asked_.adopts.empty())
        return false;
    const auto held = shared().owned.find({*asked_.owner, asked_.key});
    if (held == shared().owned.end())
        return false;
    complete(held->second->enter(id(), asked_));
    retire();
    return true;
}

void acquisition::attempt() {
    context& all = shared();
    const settings& given = all.world.settings;
    auto fresh =
        std::make_shared<claim>(claim{asked_.key, all.new_value(asked_.task), asked_.adopts});
    milliseconds ttl = asked_.terms.ttl;
    if (asked_.terms.max_hold)
        ttl = std::min(ttl, ttl_for(*asked_.terms.max_hold, given.drift_factor));

    fence_is_proposal_ = true;
    if (!asked_.adopts.empty())
        attempt_ = all.nodes.start({action::swap, std::move(fresh), ttl});
    else if (asked_.fence)
        attempt_ = all.nodes.start({action::fence, std::move(fresh), ttl, propose_fence(all)});
    else
        attempt_ = all.nodes.start({action::acquire, std::move(fresh), ttl});
    valid_until_ = valid_until(attempt_->started(), ttl, given.drift_factor);
    round_ = watch(attempt_);
}

void acquisition::on_progress(round& from, std::size_t /*node*/) {
    if (from.request().action == action::inspect)
        return on_inspection(from);
    const verdict result = from.answers().tally();
    if (result == verdict::won)
        on_won(from);
    else if (result == verdict::lost && !may_prove_permanent(from.answers()))
        on_lost(from);
}

void acquisition::on_won(const round& won) {
    context& all = shared();
    if (now() >= valid_until_) {
        report late = describe(all, won, errc::too_slow);
        abandon_attempt();
        // A waiting call outlasts a pause, but not a ttl that is shorter than the round trip.
        if (asked_.wait && ++slow_attempts_ < most_slow_attempts)
            return wait_or_fail(std::move(late));
        return fail(std::move(late));
    }

    if (asked_.fence && won.request().fence == 0)
        return request_fence(won, propose_fence(all));

    // An earlier holder's token is on a quorum, so one of this quorum's counters is at least as
    // large. The proposal stands only if it beat them all; otherwise a second round records a
    // token that does, on a quorum where the key is still ours.
    if (asked_.fence && std::exchange(fence_is_proposal_, false) &&
        won.largest_counter() >= won.request().fence)
        return request_fence(won, won.largest_counter() + 1);

    retire();
    all.launch<holding>(id(), won, attempt_->started(), valid_until_, asked_);
}

void acquisition::request_fence(const round& won, std::uint64_t fence) {
    shared().last_fence = std::max(shared().last_fence, fence);
    round_ = watch(shared().nodes.start({action::fence, won.request().claim, {}, fence}));
}

void acquisition::on_lost(const round& lost) {
    if (!asked_.adopts.empty()) {
        report stale = describe(shared(), lost, swap_failure(lost.answers()));
        if (stale.code == errc::lost)
            stale.detail = "the export has expired, or was adopted before";
        return fail(std::move(stale));
    }
    const std::optional<errc> cause = obstacle(lost.answers());
    abandon_attempt();
    if (!cause) {
        // SET NX does not say who is in the way, or whether anyone won.
        round_ = watch(shared().nodes.start(
            {action::inspect, std::make_shared<claim>(claim{.key = asked_.key})}));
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
        return wait_or_fail(std::move(seen));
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
    if (!asked_.wait || blocked.code == errc::misconfigured || blocked.code == errc::name_conflict)
        return fail(std::move(blocked));
    obstacle_ = std::make_unique<report>(std::move(blocked));
    back_off();
}

/// Rivals separate only if their delays differ by about the length of an attempt. One that took
/// longer than the node timeout was paused, which says nothing about the next.
void acquisition::back_off() {
    const duration attempt_length = std::clamp(now() - attempt_->started(), shortest_delay,
                                               shared().world.settings.node_timeout);
    const duration longest = std::min(attempt_length * (1U << std::min(failures_++, 7U)),
                                      std::max(longest_delay, attempt_length));
    wake_at(std::min(asked_.deadline, now() + shared().world.random.between(longest / 8, longest)));
}

void acquisition::abandon_attempt() {
    round_.unwatch();
    if (attempt_ && !attempt_->request().claim->withdrawn)
        shared().nodes.withdraw(attempt_->request().claim);
}

void acquisition::cancel(call_id call) {
    if (call == id())
        give_up(aborted());
}

void acquisition::give_up(error_code code) {
    if (obstacle_) {
        if (code != errc::timed_out)
            obstacle_->code = code;
        return fail(std::move(*obstacle_));
    }
    const context& all = shared();
    report unfinished =
        attempt_ ? describe(all, *attempt_, code) : describe(all, answers{all.nodes.size()}, code);
    unfinished.name = all.world.settings.name_of(asked_.key);
    fail(std::move(unfinished));
}

void acquisition::fail(report why) {
    abandon_attempt();
    const error_code code = why.code == errc::busy && !asked_.wait ? error_code{} : why.code;
    complete(id(), std::move(why), code);
    retire();
}

} // namespace redlock::core
