#include "core/locks/lock_call.hpp"

#include "core/locks/holding.hpp"
#include "core/locks/scheduler.hpp"
#include "core/nodes/diagnosis.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {

void lock_call::start() {
    if (reenter())
        return;
    if (holding* idle = now() < asked_.deadline ? table().take_idle(asked_) : nullptr)
        return on_turn(*idle);
    if (asked_.wait)
        table().join_line(place_);
    proceed();
}

void lock_call::resume() {
    if (!reenter())
        proceed();
}

void lock_call::proceed() {
    if (now() >= asked_.deadline)
        return give_up(errc::timed_out);
    wake_at(asked_.deadline);
    if (!place_.is_parked() || table().try_unpark(place_))
        advance();
}

void lock_call::on_turn(holding& held) {
    succeed();
    held.serve(id(), asked_);
}

bool lock_call::reenter() {
    holding* held = table().owned_for(asked_);
    if (held == nullptr)
        return false;
    withdraw();
    complete(held->enter(id(), asked_));
    finish(false);
    return true;
}

void lock_call::cancel(call_id call) {
    if (call == id())
        give_up(aborted());
}

report lock_call::unfinished(error_code code) const {
    return describe(nodes(), answers{nodes().size()}, code);
}

void lock_call::give_up(error_code code) {
    const line* ours = place_.is_linked() ? &table().line_of(place_) : nullptr;
    const bool waits_behind = ours != nullptr && place_.is_parked();
    std::optional<report> why =
        operations().find(waits_behind ? ours->first().call() : id())->obstacle_so_far();
    if (!why) {
        why = unfinished(code);
        if (ours != nullptr && ours->has_served()) {
            why->code = errc::busy;
            why->detail = "other calls of this client had it first";
        } else if ((waits_behind ? ours->first() : place_).expects_queue) {
            why->code = errc::busy;
        }
    }
    if (code != errc::timed_out)
        why->code = code;
    fail(std::move(*why));
}

void lock_call::fail(report why) {
    withdraw();
    why.name = config().name_of(asked_.key);
    const error_code code = why.code == errc::busy && !asked_.wait ? error_code{} : why.code;
    complete(id(), std::move(why), code);
    finish(false);
}

void lock_call::finish(bool won) {
    if (place_.is_linked())
        table().leave_line(place_, won);
    retire();
}

} // namespace redlock::core
