#pragma once

#include "core/base/environment.hpp"
#include "core/base/silence_timer.hpp"
#include "core/base/voters.hpp"
#include "core/nodes/terms_view.hpp"
#include "wire/probe.hpp"

#include <chrono>
#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace redlock::core {

class node;

/// Whether a node that answers may vote.
struct standing {
    /// `connecting`, while that depends on replies that are on their way; `voting`, `recovering`,
    /// `unconfirmed` or `misconfigured`.
    node_state state = node_state::connecting;

    /// Requests that started earlier get no vote.
    time_point votes_from = never;

    std::string reason{};

    /// The answer to record for a node that is not even to be asked, or nothing if it may be asked.
    [[nodiscard]] std::optional<answer> refusal() const noexcept {
        if (state == node_state::misconfigured)
            return answer::misconfigured;
        return state == node_state::unconfirmed ? std::optional{answer::unconfirmed} : std::nullopt;
    }
};

/// The one place that decides which nodes vote.
///
/// Quorums exclude each other only if they share a server that remembers. No client can know that
/// alone, so each announces its terms to the nodes, and reads the others' there:
///
/// - Its `max_ttl`. A node that forgot waits out the largest.
/// - How many nodes it lists. Beside a client whose number differs by more than one, nothing votes.
///   The first to announce is accepted, so the one that came later is the one that stops.
/// - The servers that it hears. There are only as many places as nodes, so a server that one list
///   has instead of another's gets none.
///
/// A client hears every node that it can reach before it announces, and again before it counts a
/// vote. So of two clients that share any node, at least one knows of the other.
class agreement {
public:
    /// For how long after an announcement leases may start. A health check usually renews it.
    static constexpr milliseconds good_for{1250};

    agreement(environment& env, const std::vector<node>& nodes, std::size_t size);

    /// `who` names this client to the others.
    void identify(std::string who) { own_.who = std::move(who); }
    [[nodiscard]] const wire::client_terms& own_terms() const noexcept { return own_; }

    /// What to put in a probe that goes to the node now.
    [[nodiscard]] wire::announcement announce_to(std::size_t index);

    /// Takes the reply to a probe that carried an announcement. `update` must follow.
    void hear(std::size_t index, const wire::probe& seen);

    /// The node has lost its keys, and its terms with them.
    void note_loss(std::size_t index);

    /// The probes that the node has not answered never will be.
    void note_disconnection(std::size_t index) { members_[index].unanswered.clear(); }

    /// Judges anew. It must be called after any node has changed, and at the deadline.
    void update();
    [[nodiscard]] time_point deadline() const noexcept { return deadline_; }

    [[nodiscard]] const standing& standing_of(std::size_t index) const noexcept {
        return members_[index].standing;
    }

    /// Requests that started later get no vote from the node, until it has been announced to again.
    [[nodiscard]] time_point votes_until(std::size_t index) const noexcept {
        return members_[index].votes_until;
    }

    /// Whether the node must get a probe at once.
    [[nodiscard]] bool wants_probe(std::size_t index) const noexcept {
        return members_[index].wants_probe;
    }

    /// Whether a request that starts now needs a probe to go with it.
    [[nodiscard]] bool is_due(std::size_t index) const noexcept {
        return announcing_ && now() > members_[index].last_sent + good_for;
    }

    /// Whether no node has been able to vote since the client started.
    [[nodiscard]] bool is_starting() const noexcept { return starting_; }

    [[nodiscard]] const terms_view& terms_on(std::size_t index) const noexcept {
        return members_[index].view;
    }

    /// How long a new master waits before it votes.
    [[nodiscard]] duration failover_pause(std::size_t index) const noexcept;

    /// The largest `max_ttl` known to be in use.
    [[nodiscard]] milliseconds longest_ttl() const noexcept;

private:
    struct sent_announcement {
        time_point at;
        std::vector<std::string> offered;
    };

    struct member {
        terms_view view{};
        time_point heard_at = long_ago;
        std::deque<sent_announcement> unanswered{};
        time_point last_sent = long_ago;

        // Until when the node's latest accepted announcement is good, and which epochs got places.
        time_point good_until = long_ago;
        std::vector<std::string> placed{};

        // The state of the extra probes that give the node this client's current terms and offer.
        bool wants_probe = false;
        bool is_awaited = false;
        unsigned tries = 0;
        std::optional<silence_timer> reply_wait{};

        time_point refused_since = never;

        /// Until this time, the client asks for no place for the node's server.
        time_point withheld_until = long_ago;

        core::standing standing{};
        time_point confirmed_until = never;
        time_point votes_until = long_ago;
    };

    /// A client whose list differs from ours by more than one node, and a node that has its terms.
    struct rival {
        terms_view::client terms;
        std::size_t node;
    };

    [[nodiscard]] time_point now() const noexcept { return env_->now.steady; }
    [[nodiscard]] voters all() const noexcept { return voters{members_.size()}; }
    [[nodiscard]] time_point terms_last_until(std::size_t index) const;
    [[nodiscard]] bool has_our_terms(const member& each) const noexcept;
    [[nodiscard]] bool is_before(time_point time) noexcept;
    [[nodiscard]] bool lasts(silence_timer& wait) noexcept;

    [[nodiscard]] bool has_heard_all();
    [[nodiscard]] standing confirmed_standing(std::size_t index);
    [[nodiscard]] standing recovery_of(std::size_t index, time_point master_since);
    [[nodiscard]] std::optional<standing> weigh_mixture() const;
    [[nodiscard]] std::optional<rival> find_rival() const;
    [[nodiscard]] std::optional<standing> weigh_rival();
    [[nodiscard]] bool could_have_quorum() const;
    [[nodiscard]] bool awaits_witnesses() const;
    void choose_offer();
    [[nodiscard]] const terms_view::place* place_in_the_way() const;
    [[nodiscard]] std::optional<standing> lack_of_room(std::size_t index);
    void pursue(std::size_t index);
    [[nodiscard]] bool awaits_replies(std::size_t index) const;

    environment* env_;
    const std::vector<node>* nodes_;
    wire::client_terms own_;
    std::vector<member> members_;
    time_point deadline_ = never;

    std::optional<silence_timer> wait_for_all_; ///< From when the first node is heard.
    bool heard_all_ = false;
    bool starting_ = true;
    bool announcing_ = false;
    bool insisting_ = false;

    /// Whether a quorum has accepted this client's terms since it last gave way to a rival, and
    /// whether a quorum ever has.
    bool established_ = false;
    bool may_have_leases_ = false;

    /// The epochs of the servers for which this client asks for places.
    std::vector<std::string> offer_;

    /// Clients that a node had before it lost its terms.
    std::vector<terms_view::client> remembered_;

    time_point rival_since_ = never;

    /// A rival that was seen to be running.
    std::optional<rival> barred_by_;
};

} // namespace redlock::core
