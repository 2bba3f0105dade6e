#pragma once

#include "core/operation.hpp"
#include "core/round.hpp"

#include <memory>

namespace redlock::core {

/// Turns the keys of a lease that has just ended into a record or an export, with no gap.
class bequest final : public operation {
public:
    bequest(context& shared, call_id id, std::shared_ptr<claim> ended, key_kind heir,
            milliseconds ttl, bool fenced);

    void start() override;
    void cancel(call_id call) override;

private:
    void on_progress(round& from, std::size_t node) override;
    void fail(error_code code);

    std::shared_ptr<claim> ended_;
    std::shared_ptr<claim> heir_;
    key_kind kind_;
    milliseconds ttl_;
    bool fenced_;
    watched_round round_;
};

} // namespace redlock::core
