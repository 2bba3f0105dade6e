#pragma once

#include "sim/resp.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace redlock::sim {

/// As much of Redis as the library uses, on a clock that the caller sets. It runs the real scripts.
class fake_server {
public:
    using milliseconds = std::chrono::milliseconds;

    struct entry {
        std::optional<std::string> text{}; ///< Unset for a hash or a sorted set.
        std::map<std::string, std::string> fields{};
        std::map<std::string, std::int64_t> scores{};
        milliseconds expires_at = milliseconds::max();
    };

    using dataset = std::map<std::string, entry>;

    /// What an operator can change, and a restart keeps.
    struct configuration {
        bool info_denied = false;
        bool evicting = false;
        bool full = false; ///< Refuses what could use more memory.
        bool replica = false;
        bool has_replicas = false;
        bool channels_denied = false;
        bool info_denied_to_scripts = false;
        bool subscribers_elsewhere = false; ///< On a replica, so that PUBLISH does not count them.
        std::int64_t pattern_subscribers = 0;
        std::string mode = "standalone";
        std::string master_role = "master";
    };

    fake_server(std::string name, milliseconds now);

    void set_time(milliseconds now) noexcept { now_ = now; }
    resp::reply execute(const words& command);

    /// The keys that have not expired.
    [[nodiscard]] const dataset& keys();

    [[nodiscard]] const std::string& run_id() const noexcept { return run_id_; }

    void restart(dataset snapshot = {});

    /// Deletes every key, in a way that leaves no trace in the statistics.
    void wipe();

    void evict(const std::string& key);

    /// The same process becomes a master again, with the data of a replica that lagged.
    void fail_back(dataset lagging);

    configuration config;

    /// Delivers a message to a channel, and returns to how many subscribers.
    std::function<std::int64_t(const std::string&, const std::string&)> publish =
        [](const std::string&, const std::string&) { return 0; };

private:
    using handler = resp::reply (fake_server::*)(const words&);

    resp::reply run(const words& command);
    resp::reply run_script(words command);
    entry* find(const std::string& key);
    std::string new_id();

    resp::reply set(const words& command);
    resp::reply get_many(const words& command);
    resp::reply get_range(const words& command);
    resp::reply remove(const words& command);
    resp::reply time_to_live(const words& command);
    resp::reply expire(const words& command);
    resp::reply hash(const words& command);
    resp::reply sorted_set(const words& command);
    resp::reply type_of(const words& command);
    resp::reply exists(const words& command);
    resp::reply channel(const words& command);
    resp::reply flush(const words& command);
    resp::reply time(const words& command);
    resp::reply info(const words& command);

    std::string name_;
    milliseconds now_;
    milliseconds started_{};
    dataset keys_;
    unsigned ids_ = 0;
    std::string run_id_;
    std::string replid_;
    std::string replid2_;
    std::uint64_t evictions_ = 0;
    std::set<std::string> tampering_;
    std::map<std::string, std::string> cached_scripts_;
    bool script_has_written_ = false;
};

} // namespace redlock::sim
