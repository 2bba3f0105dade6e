#pragma once

#include "core/round.hpp"
#include "core/time.hpp"

#include <redlock/detail/messages.hpp>
#include <redlock/report.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

namespace redlock::core {

/// The part of a lease that its owner's threads share with the engine.
class grant {
public:
    grant(detail::call_id id, const round& won, std::string_view name, time_point valid_until)
        : id_{id, id},
          claim_{won.request().claim},
          name_{name},
          fence_{won.request().fence},
          votes_{won.answers()},
          valid_until_{valid_until} {}

    /// A re-entry, whose validity and loss are those of the first entry.
    grant(detail::call_id entry, std::shared_ptr<grant> first)
        : id_{first->id_.holding, entry},
          claim_{first->claim_},
          name_{first->name_},
          fence_{first->fence_},
          votes_{first->votes_},
          first_{std::move(first)} {}

    [[nodiscard]] detail::lease_id id() const noexcept { return id_; }
    [[nodiscard]] std::string_view name() const noexcept { return name_; }
    [[nodiscard]] std::string_view value() const noexcept { return claim_->value; }
    [[nodiscard]] std::uint64_t fence() const noexcept { return fence_; }
    [[nodiscard]] const answers& votes() const noexcept { return votes_; }

    /// Whoever sees the validity run out ends it for good, so that a renewal that another thread
    /// is just recording cannot revive it.
    [[nodiscard]] duration remaining(time_point now) noexcept {
        if (surrendered())
            return {};
        std::atomic<time_point>& validity = (first_ ? *first_ : *this).valid_until_;
        time_point until = validity.load();
        while (until <= now) {
            if (validity.compare_exchange_weak(until, long_ago))
                return {};
        }
        return until - now;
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
        const grant& first = first_ ? *first_ : *this;
        const std::scoped_lock guard{first.mutex_};
        return first.loss_;
    }

    /// The owner lets go of this entry.
    void surrender() noexcept { surrendered_.store(true); }

    [[nodiscard]] bool surrendered() const noexcept { return surrendered_.load(); }

private:
    detail::lease_id id_;
    std::shared_ptr<const claim> claim_; // Only the key and the value, which never change.
    std::string_view name_;
    std::uint64_t fence_;
    answers votes_;
    std::shared_ptr<grant> first_;
    std::atomic<bool> surrendered_ = false;
    std::atomic<time_point> valid_until_;
    mutable std::mutex mutex_;
    std::shared_ptr<const report> loss_;
};

} // namespace redlock::core
