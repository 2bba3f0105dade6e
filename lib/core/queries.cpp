#include "core/queries.hpp"

#include "core/context.hpp"
#include "core/diagnosis.hpp"

namespace redlock::core {

void inspection::start() {
    round_ = watch(shared().nodes.start({action::inspect, claim_}));
}

void inspection::on_progress(round& from, std::size_t /*node*/) {
    if (from.answers().count(answer::pending) != 0)
        return;
    const std::optional<errc> cause = obstacle(from.answers());
    const error_code code = cause ? error_code{*cause} : error_code{};
    report seen = describe(shared(), from, code);
    // Keys on a minority are no lease, unless other nodes may have forgotten theirs.
    if (from.answers().count(answer::absent) >= quorum(seen.nodes.size()))
        seen.holder.reset();
    if (!code && seen.holder)
        seen.code = errc::busy;
    complete(id(), std::move(seen), code);
    retire();
}

void inspection::cancel(call_id /*call*/) {
    complete(id(), describe(shared(), *round_.get(), aborted()), aborted());
    retire();
}

void readiness::start() {
    const answers states = current_answers(shared().nodes);
    const std::optional<errc> cause = obstacle(states);
    if (states.tally() == verdict::won)
        return finish({});
    if (cause == errc::misconfigured || now() >= deadline_)
        return finish(cause.value_or(errc::timed_out));
    wake_at(deadline_);
    await_node_change();
}

void readiness::cancel(call_id /*call*/) {
    finish(aborted());
}

void readiness::finish(error_code code) {
    complete(id(), describe(shared(), current_answers(shared().nodes), code), code);
    retire();
}

} // namespace redlock::core
