#pragma once

#include "core/locks/acquire_request.hpp"
#include "core/locks/lease_state.hpp"
#include "core/locks/lock_call.hpp"
#include "core/locks/operation.hpp"

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace redlock::core {

/// Acquires several locks, and then stands for them as one lease. All such calls wait for their
/// keys in sorted order, and hold no later key meanwhile, so none can wait for another that waits
/// for it.
class multi_lock final : public operation, lease_calls {
public:
    /// Throws `redlock::error`.
    multi_lock(scheduler& owner, call_id id, const acquire_services& services,
               acquire_all_command asked);

    void start() override;
    void cancel(call_id call) override;
    void drain() override { cancel(id()); }
    void on_inner_outcome(outcome& result) override;

    [[nodiscard]] lease_calls* as_lease() noexcept override { return this; }
    [[nodiscard]] bool has_entry(call_id /*entry*/) const noexcept override {
        return stage_ == stage::held;
    }
    void extend(call_id call, std::optional<milliseconds> ttl) override;
    void wait_lost(call_id call, call_id entry) override;
    void release(call_id call, call_id entry) override;
    void change_terms(const lease_terms& terms) override;
    void transfer(call_id call, key_kind successor, std::optional<interval> lifetime) override;

private:
    enum class stage : std::uint8_t { acquiring, held, releasing };

    /// A call that goes to every part, and ends with the worst of their outcomes.
    struct joint_call {
        std::set<call_id> awaited{};
        outcome worst{.release = release_status::released};
    };

    void acquire_next();
    void on_try(outcome& result);
    void drop_tries();
    void on_part(outcome& result);
    void on_refresh(const outcome& result);
    void on_complete();
    void on_loss();
    void join(call_id call,
              const std::function<void(lease_calls&, call_id inner, call_id entry)>& ask_part);
    void drop_parts();

    const acquire_services* services_;
    std::vector<std::string> keys_;
    acquire_request asked_;

    /// The caller's terms, which apply once all the locks are held. Until then, those that are
    /// already held renew themselves.
    lease_terms terms_ = std::exchange(asked_.terms, {.ttl = asked_.terms.ttl});
    stage stage_ = stage::acquiring;
    bool lost_ = false;
    unsigned slow_attempts_ = 0;
    call_id acquiring_ = no_call;
    call_id refreshing_ = no_call;

    /// The first tries, which go out for all keys at once. A try that has won keeps its lease here
    /// until the tries for all earlier keys have won too.
    std::map<call_id, std::shared_ptr<lease_state>> tries_;

    std::vector<std::shared_ptr<lease_state>> parts_;
    std::set<call_id> part_watches_;
    std::vector<call_id> loss_watchers_;
    std::map<call_id, joint_call> joint_calls_;
};

} // namespace redlock::core
