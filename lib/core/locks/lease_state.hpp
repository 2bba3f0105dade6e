#pragma once

#include "core/base/round.hpp"
#include "core/base/time.hpp"
#include "core/locks/commands.hpp"
#include "core/locks/grant.hpp"

#include <redlock/report.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::core {

enum class stop_on : bool { loss, any_end };

/// The part of a lease that its owner's threads share with the engine.
class lease_state {
public:
    lease_state(call_id id, const grant& won, std::string_view name, time_point valid_until)
        : id_{id, id},
          claim_{won.claim},
          name_{name},
          fence_{won.fence},
          votes_{won.votes},
          valid_until_{valid_until} {}

    /// The next turn on the grant that `before` had.
    lease_state(lease_id id, const lease_state& before, time_point valid_until)
        : id_{id},
          claim_{before.claim_},
          name_{before.name_},
          fence_{before.fence_ != 0 ? before.fence_ + 1 : 0},
          votes_{before.votes_},
          valid_until_{valid_until} {}

    /// A further entry, or a lease on several names: valid while all its parts are.
    lease_state(lease_id id, std::vector<std::shared_ptr<lease_state>> parts)
        : id_{id},
          claim_{parts.front()->claim_},
          name_{parts.front()->name_},
          fence_{parts.front()->fence_},
          votes_{parts.front()->votes_} {
        for (std::shared_ptr<lease_state>& part : parts)
            parts_.push_back(part->parts_.empty() ? std::move(part) : part->parts_.front());
    }

    [[nodiscard]] lease_id id() const noexcept { return id_; }
    [[nodiscard]] std::string_view name() const noexcept { return name_; }
    [[nodiscard]] std::string_view key() const noexcept { return claim_->key; }
    [[nodiscard]] std::string_view value() const noexcept { return claim_->value; }
    [[nodiscard]] std::uint64_t fence() const noexcept { return fence_; }
    [[nodiscard]] const answers& votes() const noexcept { return votes_; }

    [[nodiscard]] std::uint64_t fence(std::string_view name) const noexcept {
        for (const std::shared_ptr<lease_state>& part : parts_) {
            if (part->name_ == name)
                return part->fence_;
        }
        return name == name_ ? fence_ : 0;
    }

    [[nodiscard]] duration remaining(time_point now) noexcept {
        if (is_given_up())
            return {};
        duration least = parts_.empty() ? own_remaining(now) : duration::max();
        for (const std::shared_ptr<lease_state>& part : parts_)
            least = std::min(least, part->own_remaining(now));
        return least;
    }

    /// Fails if the validity has been ended.
    [[nodiscard]] bool extend(time_point from, time_point until) noexcept {
        return valid_until_.compare_exchange_strong(from, until);
    }

    void end() noexcept { valid_until_.store(long_ago); }

    void lose(std::shared_ptr<const report> why) {
        const std::scoped_lock guard{mutex_};
        loss_ = std::move(why);
        end();
    }

    [[nodiscard]] std::shared_ptr<const report> loss() const {
        for (const std::shared_ptr<lease_state>& part : parts_) {
            if (auto why = part->own_loss())
                return why;
        }
        return own_loss();
    }

    /// The owner lets go of this entry.
    void give_up() noexcept { given_up_.store(true); }

    [[nodiscard]] bool is_given_up() const noexcept { return given_up_.load(); }

    /// This entry's source of stop tokens, and whether this call has just created it.
    [[nodiscard]] std::pair<std::stop_source, bool> signal(stop_on event) {
        const std::scoped_lock guard{mutex_};
        std::stop_source& source = event == stop_on::loss ? loss_signal_ : end_signal_;
        const bool is_new = !source.stop_possible();
        if (is_new)
            source = {};
        return {source, is_new};
    }

    /// It has no state unless somebody has asked for it.
    [[nodiscard]] std::stop_source end_signal() const {
        const std::scoped_lock guard{mutex_};
        return end_signal_;
    }

private:
    /// Whoever sees the validity run out ends it for good, so that a renewal that another thread
    /// is just recording cannot revive it.
    [[nodiscard]] duration own_remaining(time_point now) noexcept {
        time_point until = valid_until_.load();
        while (until <= now) {
            if (valid_until_.compare_exchange_weak(until, long_ago))
                return {};
        }
        return until - now;
    }

    [[nodiscard]] std::shared_ptr<const report> own_loss() const {
        const std::scoped_lock guard{mutex_};
        return loss_;
    }

    lease_id id_;
    std::shared_ptr<const claim> claim_; // Only the key and the value, which never change.
    std::string_view name_;
    std::uint64_t fence_;
    answers votes_;
    std::vector<std::shared_ptr<lease_state>> parts_; // First entries, of one name each.
    std::atomic<bool> given_up_ = false;
    std::atomic<time_point> valid_until_;
    mutable std::mutex mutex_;
    std::shared_ptr<const report> loss_;
    std::stop_source loss_signal_{std::nostopstate};
    std::stop_source end_signal_{std::nostopstate};
};

} // namespace redlock::core
