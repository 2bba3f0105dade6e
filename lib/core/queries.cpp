#include "core/queries.hpp"

#include "core/context.hpp"
#include "core/diagnosis.hpp"

namespace redlock::core {

void inspection::start() {
    if (request_.action == action::revoke) {
        if (awaits_own_address(shared()))
            return await_node_change();
        request_.claim->value = wire::retag(shared().new_value({}), key_kind::tombstone);
    }
    round_ = watch(shared().nodes.start(request_));
}

void inspection::on_progress(round& from, std::size_t /*node*/) {
    if (from.answers().count(answer::pending) != 0)
        return;
    const std::optional<errc> cause = obstacle(from.answers());
    error_code code = cause ? error_code{*cause} : error_code{};
    report seen = describe(shared(), from, code);
    // Keys on a minority are no lease, unless other nodes may have forgotten theirs.
    if (from.answers().count(answer::absent) >= quorum(seen.nodes.size()))
        seen.holder.reset();
    if (!code && seen.holder)
        seen.code = errc::busy;
    if (!code && seen.holder && !seen.holder->value.starts_with(request_.text)) {
        code = errc::busy;
        seen.detail = "another library's lock is broken only by force";
    }
    complete(id(), std::move(seen), code);
    retire();
}

void inspection::cancel(call_id /*call*/) {
    complete(id(),
             round_.get() != nullptr ? describe(shared(), *round_.get(), aborted())
                                     : report{.code = aborted()},
             aborted());
    retire();
}

void observation::start() {
    round_ = watch(shared().nodes.start({action::inspect, claim_}));
}

void observation::on_progress(round& from, std::size_t /*node*/) {
    const answers& given = from.answers();
    const std::optional<errc> cause = obstacle(given);
    const bool permanent = is_permanent(cause);
    report seen = describe(shared(), from, cause && permanent ? error_code{*cause} : error_code{});

    // A key on a minority may be an attempt that fails, so it says nothing either way.
    const bool on_quorum = seen.holder && sightings(seen) >= quorum(given.size());
    const bool certain = on_quorum || given.count(answer::absent) >= quorum(given.size());
    if (!on_quorum || seen.holder->kind > key_kind::shared)
        seen.holder.reset();

    if (permanent || (certain && known_value_ != (seen.holder ? seen.holder->value : ""))) {
        const error_code code = seen.code;
        complete(id(), std::move(seen), code);
        retire();
    } else if (certain || given.count(answer::pending) == 0) {
        from.report_to(nullptr);
        wake_at(now() + milliseconds{200});
    }
}

void observation::cancel(call_id /*call*/) {
    complete(id(),
             {.code = aborted(), .name = std::string{shared().world.settings.name_of(claim_->key)}},
             aborted());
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
