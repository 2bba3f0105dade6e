#pragma once

#include "core/grant.hpp"
#include "core/operation.hpp"
#include "core/round.hpp"
#include "core/settings.hpp"

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace redlock::core {

/// From a grant to its end: renewal, repair, loss and release.
class holding final : public operation, lease_calls {
public:
    holding(context& shared, call_id id, const victory& won, const acquire_request& asked);
    holding(const holding&) = delete;
    holding& operator=(const holding&) = delete;
    ~holding() override { grant_->end(); }

    /// Completes the acquire call.
    void start() override;

    /// Gives the owner another entry, or says why not.
    [[nodiscard]] detail::outcome enter(call_id call, const acquire_request& asked);

    /// From a lease that renews itself without limit, to one on these terms from now on.
    void change_terms(const lease_terms& terms);

    [[nodiscard]] lease_calls* as_lease() noexcept override { return this; }
    [[nodiscard]] bool has_entry(call_id entry) const noexcept override;
    void extend(call_id call, std::optional<milliseconds> ttl) override;
    void wait_lost(call_id call, call_id entry) override;
    void release(call_id call, call_id entry) override;
    void bequeath(call_id call, key_kind heir, std::optional<interval> lifetime) override;

    void cancel(call_id call) override;
    void close() override;
    void on_alarm() override;

private:
    enum class stage : std::uint8_t { held, lost, releasing };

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
    void plan_renewal(time_point last_started);
    void renew_soon();
    void schedule();
    bool lose_if_expired();
    [[nodiscard]] std::size_t pending_calls() const;

    void renew(call_id call, milliseconds ttl);
    void on_renewal(renewal& asked, std::size_t node);
    void on_renewed(const round& won);
    void repair(const round& won, std::size_t node);

    void lose(std::string_view why, const round* evidence);
    void end_waits(error_code for_watchers, const std::shared_ptr<const report>& why);
    void let_go();
    void on_release(const answers& given);

    std::shared_ptr<claim> claim_;
    std::shared_ptr<grant> grant_;
    std::optional<owner> owner_;
    boost::container::small_vector<call_id, 1> entries_; // Sorted.
    milliseconds ttl_;

    /// Timers fire late, and the owner must hear of a loss before the validity ends.
    duration warning_;

    time_point granted_at_ = now();
    time_point hold_until_;
    time_point valid_until_;
    time_point renew_at_ = never;
    bool auto_renew_;
    bool is_shared_;
    stage stage_ = stage::held;
    std::uint8_t unverified_repairs_ = 0;

    /// Decided ones stay until the next starts, because late answers can call for repair.
    std::vector<renewal> renewals_;
    std::vector<loss_watcher> loss_watchers_;

    watched_round release_;
    call_id release_call_ = no_call;
};

} // namespace redlock::core
