#include "core/locks/holding.hpp"

#include "core/base/validity.hpp"
#include "core/locks/lease_transfer.hpp"
#include "core/locks/scheduler.hpp"
#include "core/nodes/diagnosis.hpp"
#include "wire/grant_notice.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

milliseconds ttl_of(const round& renewal) {
    return std::get<ask::renew>(renewal.request()).ttl;
}

/// A node that is out of memory takes no new key, but still renews.
bool is_pointless_to_renew(const node_set& nodes) {
    return outage_of(nodes) && std::ranges::count(nodes, node_state::unwritable, &node::state) == 0;
}

} // namespace

holding::holding(scheduler& owner, call_id id, node_set& nodes, lock_table& table, const grant& won,
                 const acquire_request& asked)
    : operation{owner, id},
      nodes_{&nodes},
      table_{&table},
      claim_{won.claim},
      owner_{asked.owner},
      entries_{id},
      ttl_{asked.terms.ttl},
      warning_(std::min<duration>(ttl_, milliseconds{500}) / 50),
      auto_renew_{asked.terms.auto_renew} {
    limit_hold(won.started, asked.terms.max_hold);
    valid_until_ = std::min(won.valid_until, hold_until_);
    state_ = std::make_shared<lease_state>(id, won, config().name_of(claim_->key), valid_until_);
    plan_renewal(won.started);
    // A short grant is renewed soon, but not at once: a lock that is handed over is often held only
    // briefly.
    if (won.is_short && renew_at_ != never)
        renew_at_ = std::min(
            renew_at_, now() + std::min<duration>(milliseconds{20}, (valid_until_ - now()) / 3));
}

void holding::start() {
    if (owner_)
        table_->add_owner(*owner_, claim_->key, *this);
    complete({.call = state_->id().entry, .lease = state_});
    schedule();
}

void holding::serve(call_id call, const acquire_request& asked) {
    if (is_shared())
        return complete(add_entry(call));
    stage_ = stage::held;
    entries_ = {call};
    owner_ = asked.owner;
    granted_at_ = now();
    state_ = std::make_shared<lease_state>(lease_id{id(), call}, *state_, valid_until_);
    start();
}

void holding::on_tenure_ended() {
    has_tenure_ = false;
    if (stage_ == stage::idle) {
        stage_ = stage::releasing;
        nodes_->withdraw(claim_);
        retire();
    }
}

void holding::on_recall() {
    if (has_tenure_)
        table_->recall(claim_->key);
}

void holding::end_tenure() {
    if (has_tenure_)
        table_->end_tenure(claim_->key);
}

outcome holding::enter(call_id call, const acquire_request& asked) {
    constexpr std::size_t most_entries = 65'536;
    const auto refusal = [&](errc code, const char* why) {
        const report said{.code = code, .name = std::string{state_->name()}, .detail = why};
        return outcome{call, code, std::make_shared<report>(said)};
    };
    if (lose_if_expired())
        return {call, errc::lost, state_->loss()};
    if (asked.fence && state_->fence() == 0)
        return refusal(errc::invalid_option, "its first entry has no fence; ask for one there");
    if (is_shared() && !asked.shared)
        return refusal(errc::invalid_option, "its owner shares it, and cannot also have it alone");
    if (entries_.size() == most_entries)
        return refusal(errc::overloaded, "its owner has 65,536 entries");
    return add_entry(call);
}

outcome holding::add_entry(call_id call) {
    entries_.insert(std::ranges::upper_bound(entries_, call), call);
    return {.call = call,
            .lease = std::make_shared<lease_state>(lease_id{id(), call}, std::vector{state_})};
}

void holding::change_terms(const lease_terms& terms) {
    if (lose_if_expired())
        return;
    auto_renew_ = terms.auto_renew;
    limit_hold(now(), terms.max_hold);
    if (hold_until_ < valid_until_ && state_->extend(valid_until_, hold_until_))
        valid_until_ = hold_until_;
    if (!auto_renew_ || valid_until_ == hold_until_)
        renew_at_ = never;
    schedule();
}

void holding::limit_hold(time_point from, std::optional<duration> max_hold) {
    if (max_hold) {
        hold_until_ = from + *max_hold;
        warning_ = std::min<duration>(warning_, *max_hold / 50);
    }
}

bool holding::has_entry(call_id entry) const noexcept {
    return std::ranges::binary_search(entries_, entry);
}

void holding::plan_renewal(time_point last_started) {
    if (!auto_renew_ || valid_until_ == hold_until_) {
        renew_at_ = never;
        return;
    }
    // On a grid, so that leases of about the same age share a batch.
    const time_point due = last_started + (duration{ttl_} / 3);
    renew_at_ = due - (due.time_since_epoch() % (duration{ttl_} / 256));
}

void holding::renew_soon() {
    if (auto_renew_) {
        const duration pause = std::min<duration>(duration{ttl_} / 32, milliseconds{100});
        renew_at_ = std::min(renew_at_, now() + random().between(pause / 2, pause));
        schedule();
    }
}

void holding::schedule() {
    wake_at(std::min(renew_at_, loss_time()));
}

bool holding::lose_if_expired() {
    const auto is_kept = [&] { return stage_ == stage::held || stage_ == stage::idle; };
    if (is_kept() && now() >= loss_time()) {
        if (valid_until_ == hold_until_)
            lose("it reached max_hold", nullptr);
        else if (renewals_.empty() || renewals_.back().result == verdict::won)
            lose("its validity ran out before it was renewed", nullptr);
        else
            lose("no quorum renewed it in time", renewals_.back().round.get());
    }
    return !is_kept();
}

void holding::on_alarm() {
    if (lose_if_expired())
        return;
    renew_at_ = never;
    renew(no_call, ttl_);
    schedule();
}

void holding::on_news() {
    if (!lose_if_expired())
        renew_soon();
}

std::size_t holding::pending_calls() const {
    const auto renewing = std::ranges::count(renewals_, verdict::pending, &renewal::result);
    return (static_cast<std::size_t>(renewing) + loss_watchers_.size()) /
           (has_readers() ? entries_.size() : 1);
}

void holding::extend(call_id call, std::optional<milliseconds> ttl) {
    if (call < first_inner_call)
        admit_wait(pending_calls());
    if (lose_if_expired())
        complete({.call = call, .code = errc::lost, .report = state_->loss()});
    else
        renew(call, ttl.value_or(ttl_));
}

void holding::renew(call_id call, milliseconds ttl) {
    if (hold_until_ != never)
        ttl = std::min(ttl, ttl_for(hold_until_ - now(), config().drift_factor));
    std::erase_if(renewals_, [](const renewal& old) { return old.result != verdict::pending; });
    renewals_.push_back({watch(nodes_->start(claim_, ask::renew{ttl})), call});
}

void holding::on_progress(round& from, std::size_t node) {
    if (&from == release_.get())
        return on_release(from.answers());
    if (!lose_if_expired()) {
        const auto is_source = [&](const renewal& each) { return each.round.get() == &from; };
        on_renewal(*std::ranges::find_if(renewals_, is_source), node);
        // Frees a round that every node has granted, since it is a fifth of a lease's memory.
        if (from.answers().count(answer::granted) == from.answers().size())
            std::erase_if(renewals_, is_source);
    }
}

void holding::on_renewal(renewal& asked, std::size_t node) {
    const round& votes = *asked.round.get();
    const answers& given = votes.answers();
    // Only a won renewal puts keys back, so these nodes will never have the key again.
    if (given.blocked_by(answer::absent))
        return lose("its key is gone from too many nodes", &votes);
    if (given.count(answer::absent, answer::pending) == 0)
        unverified_repairs_ = 0;
    if (asked.result == verdict::won)
        return repair(votes, node);
    if (asked.result == verdict::lost)
        return;

    asked.result = given.tally();
    if (asked.result == verdict::won) {
        on_renewed(votes);
        if (stage_ == stage::held)
            complete({.call = std::exchange(asked.call, no_call)});
    } else if (asked.result == verdict::lost) {
        is_pointless_to_renew(*nodes_) ? await_end_of_outage() : renew_soon();
        if (asked.call != no_call) {
            const errc code = obstacle(given).value_or(errc::no_quorum);
            complete(std::exchange(asked.call, no_call), describe(*nodes_, votes, code), code);
        }
        on_recall(); // Later callers should learn of the outage.
    }
}

void holding::on_renewed(const round& won) {
    const milliseconds ttl = ttl_of(won);
    const time_point until = std::clamp(
        core::valid_until(won.started(), ttl, config().drift_factor), valid_until_, hold_until_);
    if (stage_ == stage::held && !state_->extend(valid_until_, until))
        return lose("its validity ran out as it was being renewed", &won);
    valid_until_ = until;
    if (ttl >= ttl_ || valid_until_ == hold_until_)
        plan_renewal(won.started());
    schedule();
    for (std::size_t node = 0; node != won.answers().size(); ++node)
        repair(won, node);
}

void holding::repair(const round& won, std::size_t node) {
    if (won.answers()[node] != answer::absent)
        return;
    // A waiter may have the key on that node just now. With ticket zero, the holder is first in the
    // queue when that waiter yields. An early renewal then checks the repair.
    const milliseconds ttl = ttl_of(won);
    nodes_->start_on(node, claim_, ask::wait{ttl, {}, wire::write_terms(ttl, {}, {})});
    constexpr std::uint8_t most_checks = 64;
    if (unverified_repairs_ != most_checks) {
        ++unverified_repairs_;
        renew_soon();
    }
}

/// The keys stay until the release, because the work that they protect may still be running.
void holding::lose(std::string_view why, const round* evidence) {
    end_tenure();
    if (stage_ != stage::held) // It was idle.
        return;
    auto loss =
        std::make_shared<report>(evidence != nullptr ? describe(*nodes_, *evidence, errc::lost)
                                                     : report{.code = errc::lost});
    loss->name = state_->name();
    const bool was_broken = loss->holder.value_or(holder{}).kind == key_kind::tombstone;
    loss->detail = was_broken ? "" : why; // Its message then says by whom.
    if (!state_->is_given_up() || entries_.size() != 1 || entries_.front() != state_->id().entry)
        operations().env().log.push_back({log_line::severity::warning, loss->message()});
    for (std::size_t left = has_readers() ? entries_.size() : 1; left != 0; --left)
        operations().note({state_, now() - granted_at_, loss});
    state_->lose(loss);
    stage_ = stage::lost;
    wake_at(never);
    end_waits({}, loss);
    renewals_.clear();
}

void holding::end_waits(error_code for_watchers, const std::shared_ptr<const report>& why) {
    for (const loss_watcher& each : std::exchange(loss_watchers_, {}))
        complete({.call = each.call, .code = for_watchers});
    for (renewal& each : renewals_)
        complete({.call = std::exchange(each.call, no_call), .code = errc::lost, .report = why});
}

void holding::wait_lost(call_id call, call_id entry) {
    if (call < first_inner_call)
        admit_wait(pending_calls());
    if (lose_if_expired())
        complete({.call = call});
    else
        loss_watchers_.push_back({call, entry});
}

void holding::let_go() {
    if (stage_ == stage::held)
        operations().note({state_, now() - granted_at_, nullptr});
    stage_ = stage::releasing;
    state_->end();
    end_waits(aborted(), nullptr);
    if (owner_)
        table_->remove_owner(*owner_, claim_->key, *this);
}

void holding::transfer(call_id call, key_kind successor, std::optional<interval> lifetime) {
    if (is_shared())
        refuse_option("a shared lease cannot be exported or kept as a record");
    if (entries_.size() != 1)
        refuse_option(
            "its owner has other entries, which still need the lock; release those first");
    const auto ttl =
        std::chrono::ceil<milliseconds>(lifetime ? checked_length("delay", *lifetime) : ttl_);
    if (lose_if_expired())
        throw error{*state_->loss()};
    let_go();
    end_tenure();
    retire();
    operations().launch<lease_transfer>(call, *nodes_, claim_, successor, ttl,
                                        state_->fence() != 0);
}

void holding::release(call_id call, call_id entry) {
    const bool was_held = !lose_if_expired();
    entries_.erase(std::ranges::lower_bound(entries_, entry));
    if (!was_held)
        complete({.call = call, .release = release_status::not_held});
    if (!entries_.empty()) {
        std::erase_if(loss_watchers_, [&](const loss_watcher& each) {
            if (each.entry == entry)
                complete({.call = each.call, .code = aborted()});
            return each.entry == entry;
        });
        if (was_held && has_readers())
            operations().note({state_, now() - granted_at_, nullptr});
        return complete({.call = was_held ? call : no_call, .release = release_status::released});
    }

    let_go();
    if (has_tenure_ && table_->pass_on(claim_->key)) {
        if (entries_.empty())
            stage_ = stage::idle;
        return complete({.call = call, .release = release_status::released});
    }
    wake_at(never);
    renewals_.clear();
    round_ptr unlock = nodes_->withdraw(claim_);
    if (!was_held || call == no_call)
        return retire();
    release_ = watch(std::move(unlock));
    release_call_ = call;
}

void holding::on_release(const answers& given) {
    release_status status = release_status::released;
    if (given.blocked_by(answer::absent)) {
        status = release_status::not_held;
    } else if (!given.has_quorum(answer::granted)) {
        if (given.count(answer::pending) != 0)
            return;
        if (!given.has_quorum(answer::granted, answer::absent))
            status = release_status::unconfirmed;
    }
    complete({.call = release_call_, .release = status});
    retire();
}

void holding::cancel(call_id call) {
    const auto extension = std::ranges::find(renewals_, call, &renewal::call);
    if (extension != renewals_.end())
        extension->call = no_call;
    else if (call == release_call_)
        retire();
    else if (std::erase_if(loss_watchers_,
                           [&](const loss_watcher& each) { return each.call == call; }) == 0)
        return;
    complete({.call = call, .code = aborted()});
}

bool holding::take_away(const name_filter& is_chosen) {
    if (lose_if_expired() || !is_chosen(config().name_of(claim_->key)))
        return false;
    lose("a test took it away", nullptr);
    return true;
}

void holding::close() {
    if (stage_ == stage::held)
        lose("its client was closed", nullptr);
}

} // namespace redlock::core
