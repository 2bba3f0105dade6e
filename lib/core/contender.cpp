#include "core/contender.hpp"

#include "core/context.hpp"
#include "core/diagnosis.hpp"
#include "core/holding.hpp"

#include <utility>

namespace redlock::core {

void contender::start() {
    if (reenter())
        return;
    if (asked_.wait) {
        line& ours = shared().lines[asked_.key];
        if (!ours.members.empty()) {
            const contender& last = ours.members.back();
            parked_ = !is_sociable() || !last.is_sociable() || last.parked_ ||
                      ours.members.front().queues_;
        }
        ours.members.push_back(*this);
        place_ = ++ours.arrivals;
    }
    resume();
}

void contender::resume() {
    if (reenter())
        return;
    if (now() >= asked_.deadline)
        return give_up(errc::timed_out);
    wake_at(asked_.deadline);
    if (!parked_)
        advance();
}

bool contender::reenter() {
    if (!asked_.owner || !asked_.adopts.empty())
        return false;
    const auto held = shared().owned.lower_bound({*asked_.owner, asked_.key});
    if (held == shared().owned.end() || held->first.first != *asked_.owner)
        return false;
    const std::string_view key = held->first.second;
    if (asked_.slots != 0 ? !key.starts_with(asked_.key) : key != asked_.key)
        return false;
    withdraw();
    complete(held->second->enter(id(), asked_));
    leave_line(false);
    retire();
    return true;
}

bool contender::may_queue() {
    const line& ours = shared().lines.at(asked_.key);
    if (!queues_ && &ours.members.front() == this) {
        queues_ = true;
        ticket_covers_ = ours.arrivals;
    }
    parked_ = !queues_;
    return queues_;
}

void contender::unpark() {
    if (std::exchange(parked_, false))
        shared().nudge(id());
}

void contender::leave_line(bool won) {
    if (place_ == 0)
        return;
    const auto found = shared().lines.find(asked_.key);
    line rest = std::move(found->second);
    shared().lines.erase(found); // Its key may be a view of this call's.
    const bool was_first = &rest.members.front() == this;
    rest.members.erase(rest.members.iterator_to(*this));
    if (rest.members.empty())
        return;

    rest.has_served = rest.has_served || won;
    if (contender& next = rest.members.front(); was_first && next.parked_) {
        next.expects_queue_ = won || queues_;
        next.unpark();
    }
    for (contender& next : rest.members) {
        if (!won || !asked_.shared || !next.asked_.shared || next.place_ > ticket_covers_)
            break;
        next.ticket_ = ticket_;
        next.expects_queue_ = next.queues_ = true;
        next.unpark();
    }
    const std::string_view key = rest.members.front().asked_.key;
    shared().lines.emplace(key, std::move(rest));
}

void contender::succeed() {
    if (asked_.owner && place_ != 0) {
        for (const contender& other : shared().lines.at(asked_.key).members) {
            if (other.asked_.owner == asked_.owner)
                shared().nudge(other.id());
        }
    }
    leave_line(true);
    retire();
}

void contender::cancel(call_id call) {
    if (call == id())
        give_up(aborted());
}

report contender::unfinished(error_code code) const {
    return describe(shared(), answers{shared().nodes.size()}, code);
}

void contender::give_up(error_code code) {
    const line* ours = place_ != 0 ? &shared().lines.at(asked_.key) : nullptr;
    std::optional<report> why =
        (ours != nullptr && parked_ ? ours->members.front() : *this).obstacle_so_far();
    if (!why) {
        why = unfinished(code);
        if (ours != nullptr && ours->has_served) {
            why->code = errc::busy;
            why->detail = "other calls of this client had it first";
        }
    }
    if (code != errc::timed_out)
        why->code = code;
    fail(std::move(*why));
}

void contender::fail(report why) {
    withdraw();
    why.name = shared().world.settings.name_of(asked_.key);
    if (asked_.slots != 0)
        why.name.resize(why.name.size() - slot_infix.size());
    const error_code code = why.code == errc::busy && !asked_.wait ? error_code{} : why.code;
    complete(id(), std::move(why), code);
    leave_line(false);
    retire();
}

} // namespace redlock::core
