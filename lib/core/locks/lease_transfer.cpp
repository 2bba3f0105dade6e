#include "core/locks/lease_transfer.hpp"

#include "core/nodes/diagnosis.hpp"
#include "wire/export_text.hpp"
#include "wire/lock_value.hpp"

#include <utility>

namespace redlock::core {

lease_transfer::lease_transfer(scheduler& owner, call_id id, node_set& nodes,
                               std::shared_ptr<claim> ended, key_kind successor, milliseconds ttl,
                               bool fenced)
    : operation{owner, id},
      nodes_{&nodes},
      ended_{std::move(ended)},
      successor_{
          std::make_shared<claim>(claim{ended_->key, wire::retag(ended_->value, successor)})},
      kind_{successor},
      ttl_{ttl},
      fenced_{fenced} {
    if (kind_ == key_kind::exported)
        successor_->slots = ended_->slots;
}

void lease_transfer::start() {
    round_ = watch(nodes_->start(successor_, ask::swap{ttl_, ended_->value}));
    // Nobody renews a record, so it also goes to the nodes that the lease missed, and into the
    // index. An export does not: a delayed copy would let its text be adopted a second time.
    if (kind_ == key_kind::record)
        nodes_->start(successor_, ask::record{ttl_});
}

void lease_transfer::on_progress(round& from, std::size_t /*node*/) {
    const verdict result = from.answers().tally();
    if (result == verdict::pending)
        return;
    if (result == verdict::lost)
        return fail(swap_failure(from.answers()));

    outcome done{.call = id()};
    if (kind_ == key_kind::exported) {
        const std::string name{config().name_of(successor_->key)};
        done.exported = wire::write_export({name, successor_->value, fenced_, successor_->slots});
    }
    nodes_->withdraw(ended_);
    complete(std::move(done));
    retire();
}

void lease_transfer::cancel(call_id /*call*/) {
    fail(aborted());
}

void lease_transfer::fail(error_code code) {
    nodes_->withdraw(ended_);
    nodes_->withdraw(successor_);
    complete(id(), describe(*nodes_, *round_.get(), code), code);
    retire();
}

} // namespace redlock::core
