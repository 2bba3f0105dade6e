#pragma once

#include "core/base/round.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace redlock::core {

/// What one node has yet to be sent: new rounds, and the releases that it is owed.
class outbox {
public:
    void push(round_ptr next) { queued_.push_back(std::move(next)); }

    /// Keeps a release until the node can take it. Releases of keys that should have expired are
    /// kept too: a frozen server runs an old acquire when it thaws, however late that is.
    void owe(round_ptr release) {
        constexpr std::size_t most_owed = 1U << 17U; // Beyond this, keys are left to expire.
        if (owed_.size() < most_owed)
            owed_.push_back(std::move(release));
    }

    void queue_owed() {
        for (round_ptr& release : std::exchange(owed_, {}))
            push(std::move(release));
    }

    /// Replaces the contents of `taken` with the next batch. A batch's votes count only once its
    /// last reply has come, so its size is bounded: a connection that breaks then costs few votes.
    void take(std::vector<round_ptr>& taken) {
        constexpr std::size_t largest_batch = 2048;
        const auto end =
            queued_.begin() + static_cast<std::ptrdiff_t>(std::min(queued_.size(), largest_batch));
        taken.assign(std::make_move_iterator(queued_.begin()), std::make_move_iterator(end));
        queued_.erase(queued_.begin(), end);
    }

    [[nodiscard]] std::size_t queued() const noexcept { return queued_.size(); }
    [[nodiscard]] bool empty() const noexcept { return queued_.empty() && owed_.empty(); }

private:
    std::vector<round_ptr> queued_;
    std::vector<round_ptr> owed_;
};

} // namespace redlock::core
