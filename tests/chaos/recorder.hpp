#pragma once

#include "checker/history.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

namespace redlock::chaos {

/// Builds a history from the workers' lines. Safe from any thread.
class recorder {
public:
    [[nodiscard]] checker::time now() const {
        return std::chrono::steady_clock::now().time_since_epoch() - origin_;
    }

    /// Gives `use` the history under the lock, and returns a copy of its result.
    auto with_history(const auto& use) {
        const std::scoped_lock guard{mutex_};
        return use(history_);
    }

    void hear(const std::string& worker, const std::string& line) {
        std::string event;
        checker::time::rep reading = 0;
        std::uint64_t number = 0;
        std::string shape;
        std::istringstream{line} >> event >> reading >> number >> shape;
        const checker::time at = checker::time{reading} - origin_;

        const std::scoped_lock guard{mutex_};
        if (event == "tick")
            return history_.runs.push_back({worker, at, static_cast<std::int64_t>(number)});
        if (event == "lease") {
            latest_tenure_[worker] = history_.tenures.size();
            history_.tenures.push_back(
                {worker, "lock", at, at, number, shape == "shared", shape == "slot" ? 2U : 1U});
            return;
        }
        const std::size_t place = latest_tenure_.at(worker);
        checker::time& until = history_.tenures[place].until;
        if (event == "valid")
            until = std::max(until, at);
        else if (event == "end")
            until = std::min(until, at);
        else if (const checker::tenure& writer = history_.tenures[place];
                 writer.fence != 0 && !writer.shared)
            history_.writes.push_back({at, place});
    }

private:
    checker::time origin_ = std::chrono::steady_clock::now().time_since_epoch();
    std::mutex mutex_;
    checker::history history_;
    std::map<std::string, std::size_t> latest_tenure_;
};

} // namespace redlock::chaos
