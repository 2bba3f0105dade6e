// What an acquisition that does not wait does once it is refused.

#include "core/locks/acquisition.hpp"

#include "core/nodes/diagnosis.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

/// Whether the nodes that refused an attempt show a holder that an earlier inspection also showed.
bool seen_again(const report& earlier, const report& later) {
    return earlier.holder && std::ranges::any_of(later.nodes, [&](const node_report& node) {
               return node.holder && same_holder(*node.holder, *earlier.holder);
           });
}

} // namespace

/// SET NX does not say who is in the way, or whether anyone won.
void acquisition::inspect() {
    table().contention().note_try(true);
    await(stage::inspecting, early_inspection_ ? early_inspection_ : nodes().inspect(asked().key));
    if (early_inspection_)
        on_inspection(*round_.get());
}

void acquisition::on_inspection(const round& inspection) {
    // A node can read a key and still refuse to write one, as when it is out of memory.
    answers merged = inspection.answers();
    for (const node_detail& said : attempt_->details())
        merged[said.node] = attempt_->answers()[said.node];
    const std::optional<errc> cause = obstacle(merged);
    if (cause ? may_prove_permanent(merged) : !merged.has_quorum(answer::held, answer::absent))
        return;
    // An inspection that was sent with the attempt may show the keys of this attempt and of its
    // rivals, which are gone by now.
    if (const round_ptr early = std::exchange(early_inspection_, nullptr)) {
        const report shown = describe(nodes(), *early, {});
        if (cause || !shown.holder || shown.holder->value == claim_->value ||
            !holder_has_quorum(shown))
            return await(stage::inspecting, nodes().inspect(asked().key));
    }
    const boost::intrusive_ptr<const round> kept{&inspection};
    enter(stage::idle);
    round_.unwatch();
    if (reenter()) // Another call of the same owner has won meanwhile.
        return;

    report seen = describe(nodes(), inspection, cause.value_or(errc::busy));
    for (const node_detail& said : attempt_->details())
        seen.nodes[said.node] = {seen.nodes[said.node].address, merged[said.node], said.text};

    if (seen.holder && seen.holder->kind == key_kind::semaphore && holder_has_quorum(seen))
        seen.code = errc::name_conflict;

    // After a split vote nobody holds the lock, and if all gave up then nobody would run.
    const bool someone_holds =
        holder_has_quorum(seen) || (obstacle_ && !has_recalled() && seen_again(*obstacle_, seen));
    const bool undecided = cause ? merged.count(answer::interrupted) != 0 : !someone_holds;
    if (!undecided || !retry_soon())
        return on_refused(std::move(seen));
    if (seen.holder) {
        seen.code = errc::timed_out; // One sighting is too little for busy.
        obstacle_ = std::make_unique<report>(std::move(seen));
    }
}

/// If another value has the lock after a recall, then someone has used it during this call.
void acquisition::on_refused(report seen) {
    const bool has_changed_hands = has_recalled() && !seen_again(*obstacle_, seen);
    if (seen.code != errc::busy || !seen.holder || !may_linger(*seen.holder) || has_changed_hands)
        return fail(std::move(seen));
    await(stage::recalling, nodes().recall(asked().key, *seen.holder));
    obstacle_ = std::make_unique<report>(std::move(seen));
}

void acquisition::on_recall_answered(const answers& given) {
    if (given.tally() == verdict::pending)
        return;
    const bool may_come_free = given.tally() == verdict::won;
    enter(stage::idle);
    round_.unwatch();
    if (!may_come_free || !retry_soon())
        fail(*obstacle_);
}

} // namespace redlock::core
