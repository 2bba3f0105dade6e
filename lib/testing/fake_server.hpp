#pragma once

#include "testing/resp.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

namespace redlock::testing {

/// As much of Redis as the library uses, on a clock that the caller sets. It runs the real scripts.
class fake_server {
public:
    using milliseconds = std::chrono::milliseconds;

    struct entry {
        std::optional<std::string> text{}; ///< Unset for a hash or a sorted set.
        std::map<std::string, std::string> fields{};
        std::map<std::string, std::int64_t> scores{};
        milliseconds expires_at = milliseconds::max();
        bool is_replicated = true;
    };

    using dataset = std::map<std::string, entry>;

    /// What an operator can change, and a restart keeps.
    struct configuration {
        bool info_denied = false;
        bool evicting = false;
        bool full = false; ///< Refuses what could use more memory.
        bool replica = false;
        bool has_replicas = false; ///< One that never lags, besides any in `replicas`.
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

    /// Null if it has expired.
    [[nodiscard]] entry* find(const std::string& key);

    /// As Redis does in the background. Otherwise a clock that steps back would revive them.
    void drop_expired();

    [[nodiscard]] const std::string& run_id() const noexcept { return run_id_; }

    void restart(dataset snapshot = {});

    /// Deletes every key, in a way that leaves no trace in the statistics.
    void wipe();

    void evict(const std::string& key);

    /// The same process becomes a master again, with the data of a replica that lagged.
    void fail_back(dataset lagging);

    /// As a replica, takes over what its master has passed on.
    void copy_from(fake_server& master);

    [[nodiscard]] std::int64_t offset() const noexcept { return offset_; }

    configuration config;

    /// The offset that each has acknowledged, by its port; and how many have connected.
    std::map<std::size_t, std::int64_t> replicas;
    std::size_t syncs = 0;

    /// Answers SENTINEL and CLUSTER.
    std::function<resp::reply(const words&)> testify = [](const words& command) {
        return resp::error(command.front() == "CLUSTER"
                               ? "ERR This instance has cluster support disabled"
                               : "ERR unknown command");
    };

    /// An error for a command on these keys, if the cluster would not run it here.
    std::function<std::optional<resp::reply>(std::span<const std::string>)> redirect =
        [](std::span<const std::string>) { return std::nullopt; };

    /// Delivers a message to a channel, and returns to how many subscribers.
    std::function<std::int64_t(const std::string&, const std::string&)> publish =
        [](const std::string&, const std::string&) { return 0; };

private:
    using handler = resp::reply (fake_server::*)(const words&);

    resp::reply run(const words& command);
    resp::reply run_script(words command);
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
    resp::reply scan(const words& command);
    resp::reply time(const words& command);
    resp::reply info(const words& command);
    [[nodiscard]] std::string replication_info() const;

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
    std::int64_t offset_ = 0;
    bool script_has_written_ = false;
    bool replicates_writes_ = true;
};

} // namespace redlock::testing
