#pragma once

#include "core/records/history.hpp"
#include "core/records/job.hpp"
#include "core/records/survey.hpp"

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace redlock::core {

enum class tick_step : std::uint8_t { claim, wait, end };

/// What is to become of a tick, as far as the nodes show now.
struct tick_verdict {
    tick_step next;

    /// How it ends now, or would if it went stale. Null if it was never this instance's to run.
    tick_ending ending = nullptr;
    std::string reason{};

    /// Whether the reason is worth a line in the log even while it waits.
    bool is_news = false;
};

/// Decides about one tick, from one look at the nodes after another.
///
/// A tick may be claimed only if no earlier claim stands. That is certain once every quorum has a
/// node which shows none, and which has forgotten nothing since its own clock reached the tick: a
/// node counts for a claim only from then on. So no instance's clock matters.
class tick_judge {
public:
    /// `is_catch_up` if the tick was due before this instance started.
    tick_judge(const job& own, const node_set& nodes, const tick& due, bool is_catch_up)
        : job_{&own}, nodes_{&nodes}, due_{due}, is_catch_up_{is_catch_up} {}

    [[nodiscard]] const tick& due() const noexcept { return due_; }

    /// `has_lock` if this instance had the job's lock before it surveyed.
    [[nodiscard]] tick_verdict judge(const survey& journal, const survey& record, bool has_lock);

    /// Why the job's lock could not be had.
    void note_refusal(std::string why) { refusal_ = std::move(why); }

    // After a verdict to claim.
    [[nodiscard]] unsigned attempts_used() const noexcept { return attempts_used_; }
    [[nodiscard]] bool has_reached_tick(std::size_t node) const { return have_reached_[node]; }

private:
    using verdict = std::optional<tick_verdict>;

    /// A holder of the job's lock that is not running this tick, and the earliest and latest time
    /// at which its key was due to expire when it was first seen.
    struct blocker {
        std::string value;
        time_point earliest;
        time_point latest;
        std::string reason;
    };

    [[nodiscard]] verdict by_claims(std::span<const known_run> runs, const survey& journal,
                                    const survey& record);
    [[nodiscard]] verdict by_earlier_runs(std::span<const known_run> runs, const survey& journal);
    [[nodiscard]] verdict by_nodes(const survey& journal, const survey& record);
    [[nodiscard]] verdict by_holder(std::span<const known_run> runs, const survey& journal,
                                    const survey& record);
    [[nodiscard]] tick_verdict by_blocker(const holder& other, const survey& journal);
    [[nodiscard]] time_point now() const noexcept { return nodes_->env().now.steady; }

    const job* job_;
    const node_set* nodes_;
    tick due_;
    bool is_catch_up_; ///< Until it turns out to be this instance's business.
    time_point first_look_ = now();
    std::optional<blocker> blocker_;
    std::string refusal_ = "it could not be claimed in time";
    unsigned attempts_used_ = 0;
    std::bitset<max_nodes> have_reached_;
};

} // namespace redlock::core
