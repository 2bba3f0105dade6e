#include "core/locks/multi_lock.hpp"

#include "core/locks/acquisition.hpp"
#include "core/locks/scheduler.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

std::vector<std::string> sorted_keys(const settings& given, const acquire_all_command& asked) {
    if (asked.names.empty() || asked.names.size() > max_names)
        refuse_option(
            fmt::format("there are {} names; give from 1 to {}", asked.names.size(), max_names));
    if (asked.options.slots)
        refuse_option("slots is for one name at a time");
    std::set<std::string> keys;
    for (const std::string& name : asked.names)
        keys.insert(given.key_for(name));
    return {keys.begin(), keys.end()};
}

} // namespace

multi_lock::multi_lock(scheduler& owner, call_id id, const acquire_services& services,
                       acquire_all_command asked)
    : operation{owner, id},
      services_{&services},
      keys_{sorted_keys(config(), asked)},
      asked_{config(), asked.names.front(), std::move(asked.options), asked.wait, now()} {}

/// Tries all names at once, since most are free and one round trip then gets them all. A call that
/// does not wait takes them in order instead: two such calls could each get one name, and both give
/// up.
void multi_lock::start() {
    const auto is_contended = [&](const std::string& key) {
        return services_->table.contention().was_seen(key);
    };
    if (!asked_.wait || keys_.size() == 1 || std::ranges::any_of(keys_, is_contended))
        return acquire_next();
    for (const std::string& key : keys_) {
        acquire_request one = asked_;
        one.key = key;
        one.wait = false;
        operations().launch<acquisition>(tries_.try_emplace(new_inner_call()).first->first,
                                         *services_, std::move(one));
    }
}

void multi_lock::on_try(outcome& result) {
    if (!result.lease) {
        drop_tries();
        return acquire_next();
    }
    tries_[result.call] = std::move(result.lease);
    while (!tries_.empty() && tries_.begin()->second) {
        outcome next{.lease = std::move(tries_.extract(tries_.begin()).mapped())};
        on_part(next);
    }
}

void multi_lock::drop_tries() {
    for (const auto& [call, lease] : std::exchange(tries_, {})) {
        if (lease)
            operations().find_lease(lease->id())->release(no_call, lease->id().entry);
        else if (operation* pending = operations().find(call))
            pending->cancel(call);
    }
}

void multi_lock::acquire_next() {
    asked_.key = keys_[parts_.size()];
    acquiring_ = new_inner_call();
    operations().launch<acquisition>(acquiring_, *services_, asked_);
}

void multi_lock::on_inner_outcome(outcome& result) {
    if (tries_.contains(result.call))
        return on_try(result);
    if (result.call == acquiring_)
        return on_part(result);
    if (result.call == refreshing_)
        return on_refresh(result);
    if (part_watches_.erase(result.call) != 0 && !result.code)
        return on_loss();

    const auto joint = std::ranges::find_if(
        joint_calls_, [&](const auto& each) { return each.second.awaited.contains(result.call); });
    if (joint == joint_calls_.end())
        return;
    auto& [awaited, worst] = joint->second;
    awaited.erase(result.call);
    worst.release = std::max(worst.release, result.release);
    if (result.code && worst.code != errc::lost) {
        worst.code = result.code;
        worst.report = result.report;
    }
    if (awaited.empty()) {
        complete(std::move(worst));
        joint_calls_.erase(joint);
    }
    if (stage_ == stage::releasing && joint_calls_.empty())
        retire();
}

void multi_lock::on_part(outcome& result) {
    acquiring_ = no_call;
    lease_calls* part = result.lease ? operations().find_lease(result.lease->id()) : nullptr;
    if (part == nullptr) {
        const auto had_to_wait = [&](const std::shared_ptr<lease_state>& earlier) {
            return services_->table.contention().was_seen(earlier->key());
        };
        if (result.code == errc::timed_out && std::ranges::any_of(parts_, had_to_wait)) {
            result.code = errc::busy;
            result.report = std::make_shared<report>(
                report{errc::busy, result.report->name, "the names before it used up the time"});
        }
        drop_parts();
        complete({.call = id(), .code = result.code, .report = result.report});
        return retire();
    }
    parts_.push_back(std::move(result.lease));
    part->wait_lost(*part_watches_.insert(new_inner_call()).first, parts_.back()->id().entry);
    if (!tries_.empty())
        return;
    if (parts_.size() != keys_.size())
        return acquire_next();
    if (terms_.auto_renew)
        return on_complete();
    refreshing_ = new_inner_call(); // Without auto-renewal, the whole ttl starts now.
    join(refreshing_, [](lease_calls& each, call_id inner, call_id) { each.extend(inner, {}); });
}

void multi_lock::on_refresh(const outcome& result) {
    if (!result.code)
        return on_complete();
    if (result.code == errc::lost)
        return on_loss();
    drop_parts();
    if (asked_.wait)
        return acquire_next(); // The acquisition waits through the outage.
    complete({.call = id(), .code = result.code, .report = result.report});
    retire();
}

void multi_lock::change_terms(const lease_terms& terms) {
    for (const std::shared_ptr<lease_state>& part : parts_) {
        if (const lease_id each = part->id(); each.entry == each.holding) // Not a re-entry.
            operations().find_lease(each)->change_terms(terms);
    }
}

void multi_lock::on_complete() {
    change_terms(terms_);
    stage_ = stage::held;
    complete({.call = id(), .lease = std::make_shared<lease_state>(lease_id{id(), id()}, parts_)});
}

void multi_lock::on_loss() {
    if (stage_ != stage::acquiring) {
        lost_ = true;
        for (const call_id call : std::exchange(loss_watchers_, {}))
            complete({.call = call});
        return;
    }
    // A lock can be lost during a long wait for a later one, and then the call starts again. But if
    // round trips alone outlast a lease, trying again is no use.
    const operation* pending = operations().find(acquiring_);
    const bool was_held_up = pending != nullptr && pending->obstacle_so_far();
    drop_parts();
    if (asked_.wait && (was_held_up || ++slow_attempts_ < most_slow_attempts))
        return acquire_next();
    complete(id(),
             {.code = errc::too_slow, .detail = "the first lock was lost before the last was won"},
             errc::too_slow);
    retire();
}

void multi_lock::drop_parts() {
    drop_tries();
    if (operation* pending = operations().find(acquiring_))
        pending->cancel(acquiring_);
    acquiring_ = refreshing_ = no_call;
    part_watches_.clear();
    for (const std::shared_ptr<lease_state>& part : std::exchange(parts_, {}))
        operations().find_lease(part->id())->release(no_call, part->id().entry);
}

void multi_lock::join(
    call_id call, const std::function<void(lease_calls&, call_id inner, call_id entry)>& ask_part) {
    joint_call& joint = joint_calls_[call];
    joint.worst.call = call;
    for (const std::shared_ptr<lease_state>& part : parts_)
        ask_part(*operations().find_lease(part->id()),
                 *joint.awaited.insert(new_inner_call()).first, part->id().entry);
}

void multi_lock::extend(call_id call, std::optional<milliseconds> ttl) {
    admit_wait(joint_calls_.size() + loss_watchers_.size());
    join(call, [&](lease_calls& part, call_id inner, call_id) { part.extend(inner, ttl); });
}

void multi_lock::wait_lost(call_id call, call_id /*entry*/) {
    admit_wait(joint_calls_.size() + loss_watchers_.size());
    if (lost_)
        complete({.call = call});
    else
        loss_watchers_.push_back(call);
}

void multi_lock::release(call_id call, call_id /*entry*/) {
    stage_ = stage::releasing;
    for (const call_id watcher : std::exchange(loss_watchers_, {}))
        complete({.call = watcher, .code = aborted()});
    join(call, [](lease_calls& part, call_id inner, call_id entry) { part.release(inner, entry); });
}

void multi_lock::transfer(call_id /*call*/, key_kind /*successor*/,
                          std::optional<interval> /*lifetime*/) {
    refuse_option("a lease on several names cannot be exported or kept as a record");
}

void multi_lock::cancel(call_id call) {
    if (call == id() && stage_ == stage::acquiring) {
        drop_parts();
        complete(call, {.code = aborted(), .name = std::string{config().name_of(asked_.key)}},
                 aborted());
        return retire();
    }
    const auto joint = joint_calls_.find(call);
    if (joint != joint_calls_.end() ? std::exchange(joint->second.worst.call, no_call) != no_call
                                    : std::erase(loss_watchers_, call) != 0)
        complete({.call = call, .code = aborted()});
}

} // namespace redlock::core
