#pragma once

#include <redlock.hpp>

#include <cstddef>
#include <deque>
#include <latch>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace redlock::bench {

/// Makes many calls for leases at once, and keeps those that come until `let_go`.
class crowd {
public:
    struct shape {
        acquire_options options{};
        bool has_one_name = false;
        std::size_t names_per_call = 1;
        bool has_owners = false;

        /// Each is a scheduled job that ticks every second, instead.
        bool has_jobs = false;
    };

    /// It must live until all its calls have ended.
    crowd(client& locks, const shape& calls, const std::string& prefix, std::size_t size);

    void await_all() const { ended_.wait(); }

    /// Returns how many calls have failed, or leases were lost, so far.
    std::size_t let_go();

private:
    void start_job(client& locks, const std::string& name);
    void on_ended(error_code code, std::optional<lease> won);

    std::latch ended_;
    std::mutex mutex_;
    std::vector<lease> leases_;
    std::deque<scheduled_job> jobs_;
    bool keeps_ = true;
    std::size_t failures_ = 0;
};

} // namespace redlock::bench
