#pragma once

#include <redlock/statistics.hpp>

#include <algorithm>
#include <mutex>

namespace redlock::net {

/// Adds events up. Safe from any thread.
class meter {
public:
    void count(const event& happened) {
        const std::scoped_lock guard{mutex_};
        if (happened.what == event::kind::acquired) {
            ++totals_.acquired;
            add(totals_.acquire_time, happened.duration);
        } else if (happened.what != event::kind::failed) {
            ++(happened.what == event::kind::lost ? totals_.lost : totals_.released);
            add(totals_.hold_time, happened.duration);
        } else if (const error_code code = happened.report->code; code.category() == category()) {
            ++totals_.failed[static_cast<errc>(code.value())];
        } else {
            ++totals_.cancelled;
        }
    }

    void count(const tick_counts& more) {
        const std::scoped_lock guard{mutex_};
        for (const auto kind : {&tick_counts::run, &tick_counts::run_elsewhere,
                                &tick_counts::failed, &tick_counts::skipped, &tick_counts::missed})
            totals_.ticks.*kind += more.*kind;
    }

    [[nodiscard]] statistics read() const {
        const std::scoped_lock guard{mutex_};
        return totals_;
    }

private:
    static void add(latency_histogram& to, std::chrono::duration<double> length) {
        const auto& bounds = latency_histogram::bounds;
        ++to.counts.at(static_cast<std::size_t>(std::ranges::lower_bound(bounds, length.count()) -
                                                bounds.begin()));
        to.sum += length;
    }

    mutable std::mutex mutex_;
    statistics totals_;
};

} // namespace redlock::net
