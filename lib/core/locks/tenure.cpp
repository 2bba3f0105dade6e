#include "core/locks/tenure.hpp"

#include "core/locks/holding.hpp"
#include "core/locks/lock_table.hpp"
#include "core/locks/scheduler.hpp"

#include <algorithm>

namespace redlock::core {

/// If the winner had to queue, the queue is checked at once. Whoever queued behind the winner has
/// seen only the previous holder, and so sends this one no recall.
tenure::tenure(scheduler& operations, lock_table& table, node_set& nodes, holding& held,
               const grant& won, const line_place& winner)
    : operations_{&operations},
      table_{&table},
      nodes_{&nodes},
      held_{&held},
      asked_{winner.asked()},
      spare_fences_{won.spare_fences},
      next_check_{winner.expects_queue ? now() : now() + (asked_.terms.ttl / 3)} {
    schedule();
}

time_point tenure::now() const noexcept {
    return operations_->env().now.steady;
}

bool tenure::admits(const acquire_request& next) const noexcept {
    // A grant that was handed over starts with 2 s at most.
    const duration enough = std::min<duration>(asked_.terms.ttl, std::chrono::seconds{2}) / 3;
    return next.can_follow(asked_) && (!asked_.fence || spare_fences_ != 0) &&
           held_->valid_until() >= now() + enough && now() < idle_until_;
}

bool tenure::serves(const line& waiting) const noexcept {
    return waiting.first().is_parked() && admits(waiting.first().asked()) &&
           (lingers_ || (waiting.first_came_before_grant() && now() < turns_until_));
}

void tenure::count_turn() noexcept {
    if (asked_.fence)
        --spare_fences_;
    idle_until_ = never;
}

/// Idle locks count as operations, and must not crowd out the calls.
bool tenure::go_idle() {
    if (!lingers_ || !admits(asked_) || !nodes_->expects_notices() ||
        operations_->size() > operations_->env().settings.max_operations / 2)
        return false;
    idle_until_ = now() + asked_.linger;
    schedule();
    return true;
}

void tenure::recall() {
    lingers_ = false;
    queue_check_.unwatch();
    if (held_->is_idle())
        table_->end_tenure(key());
    else
        schedule();
}

void tenure::schedule() {
    operations_->alarms().set(*this, lingers_ ? std::min(idle_until_, next_check_) : turns_until_);
}

/// A lingering lock checks the nodes' queue for waiters now and then, since version 0.1.0 sends no
/// recall, and a recall can be lost.
void tenure::on_alarm() {
    if (!lingers_ || now() >= idle_until_)
        return table_->end_tenure(key());
    if (now() >= next_check_) {
        if (!nodes_->expects_notices())
            return recall();
        next_check_ = now() + (duration{asked_.terms.ttl} / 3);
        queue_check_ = {nodes_->inspect(key() + std::string{wire::queue_suffix}), *this};
    }
    schedule();
}

void tenure::on_answer(round& from, std::size_t /*node*/) {
    if (!from.answers().has_quorum(answer::absent, answer::pending))
        recall();
}

} // namespace redlock::core
