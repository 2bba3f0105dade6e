#include "core/bundle.hpp"

#include "core/acquisition.hpp"
#include "core/context.hpp"
#include "core/holding.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

std::vector<std::string> sorted_keys(const settings& given,
                                     const detail::acquire_all_command& command) {
    if (command.names.empty() || command.names.size() > max_names)
        refuse_option(
            fmt::format("there are {} names; give from 1 to {}", command.names.size(), max_names));
    if (command.options.slots)
        refuse_option("slots is for one name at a time");
    std::set<std::string> keys;
    for (const std::string& name : command.names)
        keys.insert(given.key_for(name));
    return {keys.begin(), keys.end()};
}

detail::acquire_command for_first_name(detail::acquire_all_command& command) {
    command.name = command.names.front();
    return command; // NOLINT(*-slicing): the names have been read.
}

} // namespace

bundle::bundle(context& shared, call_id id, detail::acquire_all_command command)
    : operation{shared, id},
      keys_{sorted_keys(shared.world.settings, command)},
      asked_{shared.world.settings, for_first_name(command), now()} {}

void bundle::start() {
    asked_.key = keys_[parts_.size()];
    acquiring_ = new_inner_call();
    shared().launch<acquisition>(acquiring_, asked_);
}

void bundle::on_inner_outcome(detail::outcome& result) {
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

void bundle::on_part(detail::outcome& result) {
    acquiring_ = no_call;
    lease_calls* part = result.grant ? shared().find_lease(result.grant->id()) : nullptr;
    if (part == nullptr) {
        drop_parts();
        complete({.call = id(), .code = result.code, .report = result.report});
        return retire();
    }
    parts_.push_back(std::move(result.grant));
    part->wait_lost(*part_watches_.insert(new_inner_call()).first, parts_.back()->id().entry);
    if (parts_.size() != keys_.size())
        return start();
    if (terms_.auto_renew)
        return on_complete();
    refreshing_ = new_inner_call(); // Its one ttl starts now, however long it has waited.
    join(refreshing_, [](lease_calls& each, call_id inner, call_id) { each.extend(inner, {}); });
}

void bundle::on_refresh(const detail::outcome& result) {
    if (!result.code)
        return on_complete();
    if (result.code == errc::lost)
        return on_loss();
    drop_parts();
    if (asked_.wait)
        return start(); // Which waits through the outage.
    complete({.call = id(), .code = result.code, .report = result.report});
    retire();
}

void bundle::on_complete() {
    for (const std::shared_ptr<grant>& part : parts_) {
        if (auto* first_entry = dynamic_cast<holding*>(shared().find(part->id().entry)))
            first_entry->change_terms(terms_);
    }
    stage_ = stage::held;
    complete(
        {.call = id(), .grant = std::make_shared<grant>(detail::lease_id{id(), id()}, parts_)});
}

void bundle::on_loss() {
    if (stage_ != stage::acquiring) {
        lost_ = true;
        for (const call_id call : std::exchange(loss_watchers_, {}))
            complete({.call = call});
        return;
    }
    // A wait for a holder can outlast a lease. If round trips alone do, trying again is no use.

    const auto* pending = dynamic_cast<const contender*>(shared().find(acquiring_));
    const bool was_held_up = pending != nullptr && pending->obstacle_so_far();
    drop_parts();
    if (asked_.wait && (was_held_up || ++slow_attempts_ < most_slow_attempts))
        return start();
    complete(id(),
             {.code = errc::too_slow, .detail = "the first lock was lost before the last was won"},
             errc::too_slow);
    retire();
}

void bundle::drop_parts() {
    if (operation* pending = shared().find(acquiring_))
        pending->cancel(acquiring_);
    acquiring_ = refreshing_ = no_call;
    part_watches_.clear();
    for (const std::shared_ptr<grant>& part : std::exchange(parts_, {}))
        shared().find_lease(part->id())->release(no_call, part->id().entry);
}

void bundle::join(call_id call,
                  const std::function<void(lease_calls&, call_id inner, call_id entry)>& ask_part) {
    joint_call& joint = joint_calls_[call];
    joint.worst.call = call;
    for (const std::shared_ptr<grant>& part : parts_)
        ask_part(*shared().find_lease(part->id()), *joint.awaited.insert(new_inner_call()).first,
                 part->id().entry);
}

void bundle::extend(call_id call, std::optional<milliseconds> ttl) {
    admit_wait(joint_calls_.size() + loss_watchers_.size());
    join(call, [&](lease_calls& part, call_id inner, call_id) { part.extend(inner, ttl); });
}

void bundle::wait_lost(call_id call, call_id /*entry*/) {
    admit_wait(joint_calls_.size() + loss_watchers_.size());
    if (lost_)
        complete({.call = call});
    else
        loss_watchers_.push_back(call);
}

void bundle::release(call_id call, call_id /*entry*/) {
    stage_ = stage::releasing;
    for (const call_id watcher : std::exchange(loss_watchers_, {}))
        complete({.call = watcher, .code = aborted()});
    join(call, [](lease_calls& part, call_id inner, call_id entry) { part.release(inner, entry); });
}

void bundle::bequeath(call_id /*call*/, key_kind /*heir*/, std::optional<interval> /*lifetime*/) {
    refuse_option("a lease on several names cannot be exported or kept as a record");
}

void bundle::cancel(call_id call) {
    if (call == id() && stage_ == stage::acquiring) {
        drop_parts();
        complete(
            call,
            {.code = aborted(), .name = std::string{shared().world.settings.name_of(asked_.key)}},
            aborted());
        return retire();
    }
    const auto joint = joint_calls_.find(call);
    if (joint != joint_calls_.end() ? std::exchange(joint->second.worst.call, no_call) != no_call
                                    : std::erase(loss_watchers_, call) != 0)
        complete({.call = call, .code = aborted()});
}

} // namespace redlock::core
