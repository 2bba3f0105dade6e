#pragma once

#include "core/base/settings.hpp"
#include "core/base/time.hpp"
#include "core/nodes/finding.hpp"
#include "wire/probe.hpp"

#include <redlock/report.hpp>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace redlock::core {

/// Finds out since when, and until when, a server is certainly the only master that votes.
///
/// A master cannot know that it has been replaced, so its witnesses are asked: the Sentinels, the
/// nodes of the cluster, or else its replicas. A witness's word lasts for `word_lasts`, and two
/// majorities share a witness. So once a majority has named a new master for that long, the old
/// one has stopped voting. The new one then waits for the leases to end, like any node that forgot.
class confirmation {
public:
    struct verdict {
        /// `voting`; `unconfirmed`; or `connecting` while the witnesses have yet to be heard.
        node_state state = node_state::voting;

        /// From when a majority has named it without a break.
        time_point since = long_ago;

        /// When the verdict ends, unless there is news.
        time_point until = never;
    };

    confirmation(const settings& given, witness_kind kind, std::optional<std::size_t> declared);

    /// Whether the server's vote needs witnesses. A plain master that never had a replica needs
    /// none.
    [[nodiscard]] bool applies() const noexcept { return needed() != 0; }

    /// Takes what Sentinels or cluster nodes say.
    void follow(const finding& found, time_point now);

    /// For a new connection.
    void reconnect(time_point now) noexcept;

    /// What to put in a probe that goes to the node now.
    [[nodiscard]] wire::witness_request request(time_point now);
    void hear(const wire::probe& seen, time_point asked_at, time_point now);

    /// Whether the node has yet to be told of a witness's word.
    [[nodiscard]] bool wants_probe() const noexcept { return has_untold_; }

    /// The longest that the next probe may wait.
    [[nodiscard]] duration probe_interval(time_point now) const;

    /// How many replicas to have acknowledge at once. Zero unless that would end a wait.
    [[nodiscard]] std::size_t take_replicas_to_hurry(time_point now);

    [[nodiscard]] verdict judge(time_point now) const;

    /// The largest `max_ttl` plus drift of any client, including those of an earlier master.
    [[nodiscard]] milliseconds longest_hold() const noexcept { return longest_hold_; }

    [[nodiscard]] std::string why_unconfirmed(time_point now) const;
    [[nodiscard]] std::string why_recovering() const;
    [[nodiscard]] failover_health health() const;

private:
    struct word {
        std::string witness;
        std::string token{};
        std::string continues = "-";
        time_point since = never; ///< `never` until the node has reported it.
        time_point named_at = long_ago;

        [[nodiscard]] bool is_fresh(time_point now) const noexcept {
            return named_at + word_lasts > now;
        }
    };

    struct offset_reading {
        time_point asked_at;
        std::int64_t offset;
    };

    [[nodiscard]] bool by_replicas() const noexcept { return kind_ == witness_kind::replicas; }
    [[nodiscard]] std::size_t witnesses() const noexcept;
    [[nodiscard]] std::size_t needed() const noexcept;
    void listen_anew(time_point now) noexcept;
    void hear_replicas(const wire::probe& seen, time_point asked_at, time_point now);

    witness_kind kind_;
    std::optional<std::size_t> declared_;
    bool is_enabled_;

    std::vector<word> words_;
    std::vector<witness_health> health_;
    std::size_t count_ = 0;
    std::size_t reported_sentinels_ = 0;
    std::size_t agreeing_ = 0;
    std::size_t hopeful_ = 0;
    bool has_untold_ = false;

    // From the node's replies to probes.
    std::size_t sentinels_ = 0;
    milliseconds longest_hold_{};
    std::deque<offset_reading> offsets_;

    /// When this client began to wait for the witnesses, as after a start or a pause. They get a
    /// moment to answer before the node counts as unconfirmed.
    time_point listening_since_ = long_ago;
    time_point last_asked_ = long_ago;
    bool has_hurried_ = false;
};

} // namespace redlock::core
