#pragma once

#include "core/base/round.hpp"
#include "core/locks/operation.hpp"
#include "core/nodes/node_set.hpp"

#include <memory>

namespace redlock::core {

/// Turns the keys of a lease that has just ended into a record or an export, with no gap.
class lease_transfer final : public operation {
public:
    lease_transfer(scheduler& owner, call_id id, node_set& nodes, std::shared_ptr<claim> ended,
                   key_kind successor, milliseconds ttl, bool fenced);

    void start() override;
    void cancel(call_id call) override;
    [[nodiscard]] bool holds_lock() const noexcept override { return true; }

private:
    void on_progress(round& from, std::size_t node) override;
    void fail(error_code code);

    node_set* nodes_;
    std::shared_ptr<claim> ended_;
    std::shared_ptr<claim> successor_;
    key_kind kind_;
    milliseconds ttl_;
    bool fenced_;
    watched_round round_;
};

} // namespace redlock::core
