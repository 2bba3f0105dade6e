#pragma once

#include "core/base/round.hpp"
#include "core/locks/acquire_request.hpp"
#include "core/locks/grant.hpp"
#include "core/locks/lease_state.hpp"
#include "core/locks/lock_table.hpp"
#include "core/locks/operation.hpp"
#include "core/nodes/node_set.hpp"
#include "wire/lock_value.hpp"

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace redlock::core {

/// From a grant to its end: renewal, repair, loss and release.
///
/// The leases on it are its entries. An owner's re-entries, or readers, have it together. In a
/// `tenure`, exclusive callers have it one after another, and between two it may be idle.
class holding final : public operation, lease_calls {
public:
    holding(scheduler& owner, call_id id, node_set& nodes, lock_table& table, const grant& won,
            const acquire_request& asked);
    holding(const holding&) = delete;
    holding& operator=(const holding&) = delete;
    ~holding() override { state_->end(); }

    /// Completes the acquire call.
    void start() override;

    /// Gives the owner another entry, or says why not.
    [[nodiscard]] outcome enter(call_id call, const acquire_request& asked);

    /// Completes another call, as a further reader or with the next turn.
    void serve(call_id call, const acquire_request& asked);

    [[nodiscard]] time_point valid_until() const noexcept { return valid_until_; }
    [[nodiscard]] bool is_idle() const noexcept { return stage_ == stage::idle; }
    void on_tenure_begun() noexcept { has_tenure_ = true; }
    void on_tenure_ended();
    void on_recall() override;

    [[nodiscard]] lease_calls* as_lease() noexcept override { return this; }
    [[nodiscard]] bool has_entry(call_id entry) const noexcept override;
    void extend(call_id call, std::optional<milliseconds> ttl) override;
    void wait_lost(call_id call, call_id entry) override;
    void release(call_id call, call_id entry) override;
    void change_terms(const lease_terms& terms) override;
    void transfer(call_id call, key_kind successor, std::optional<interval> lifetime) override;

    void cancel(call_id call) override;
    [[nodiscard]] bool holds_lock() const noexcept override { return stage_ == stage::held; }
    bool take_away(const name_filter& is_chosen) override;
    void close() override;
    void on_alarm() override;
    void on_news() override;

private:
    enum class stage : std::uint8_t { held, idle, lost, releasing };

    using short_duration = std::chrono::duration<std::int32_t, duration::period>;

    struct renewal {
        watched_round round;
        call_id call = no_call;
        verdict result = verdict::pending;
    };

    struct loss_watcher {
        call_id call;
        call_id entry;
    };

    void on_progress(round& from, std::size_t node) override;

    [[nodiscard]] time_point loss_time() const noexcept { return valid_until_ - warning_; }
    void limit_hold(time_point from, std::optional<duration> max_hold);
    void plan_renewal(time_point last_started);
    void renew_soon();
    void schedule();
    bool lose_if_expired();
    [[nodiscard]] std::size_t pending_calls() const;
    [[nodiscard]] outcome add_entry(call_id call);

    [[nodiscard]] bool is_shared() const noexcept {
        return wire::kind_of(claim_->value) == key_kind::shared;
    }

    /// Whether its entries are those of different callers.
    [[nodiscard]] bool has_readers() const noexcept { return is_shared() && !owner_; }

    void renew(call_id call, milliseconds ttl);
    void on_renewal(renewal& asked, std::size_t node);
    void on_renewed(const round& won);
    void repair(const round& won, std::size_t node);

    void lose(std::string_view why, const round* evidence);
    void end_waits(error_code for_watchers, const std::shared_ptr<const report>& why);
    void let_go();
    void end_tenure();
    void on_release(const answers& given);

    node_set* nodes_;
    lock_table* table_;
    std::shared_ptr<claim> claim_;
    std::shared_ptr<lease_state> state_;
    std::optional<owner> owner_;
    boost::container::small_vector<call_id, 1> entries_; // Sorted.
    milliseconds ttl_;
    time_point granted_at_ = now();
    time_point hold_until_ = never;
    time_point valid_until_;
    time_point renew_at_ = never;

    /// Timers fire late, and the owner must hear of a loss before the validity ends.
    short_duration warning_;

    bool auto_renew_;
    bool has_tenure_ = false;
    stage stage_ = stage::held;
    std::uint8_t unverified_repairs_ = 0;

    /// A decided renewal stays until the next one starts, because late answers can call for repair.
    std::vector<renewal> renewals_;
    std::vector<loss_watcher> loss_watchers_;

    watched_round release_;
    call_id release_call_ = no_call;
};

} // namespace redlock::core
