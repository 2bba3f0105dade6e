#pragma once

#include "core/base/round.hpp"
#include "core/nodes/batch.hpp"
#include "wire/reply_reader.hpp"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

namespace redlock::core {

/// The kind of command that a reply is for.
enum class step : std::uint8_t {
    auth,
    server_info,
    select,
    trace_check,
    hello,
    ignored,
    removal, ///< Of the marker.
    write_check,
    info, ///< One section, for a server that denies INFO to scripts.
    last_info_for_probe,
    probe,
    announcement, ///< A probe with this client's terms.
    replication_check,
    marker_read,
    locks ///< Any command of a batch.
};

/// Which of a node's votes count.
struct vote_window {
    time_point from;
    time_point until;
};

/// What one connection still has to answer, in order; turns the replies into rounds' answers.
///
/// A node may have forgotten its keys just before it voted. So votes are held back until the
/// check of the marker that ends their batch.
class pipeline {
public:
    explicit pipeline(std::size_t node) noexcept : node_{node} {}

    void expect(step next, time_point asked_at = {}) { commands_.push_back({next, 0, asked_at}); }
    void expect(const batch& sent);

    [[nodiscard]] bool empty() const noexcept { return commands_.empty(); }
    [[nodiscard]] std::size_t size() const noexcept { return commands_.size(); }
    [[nodiscard]] std::size_t backlog() const noexcept { return rounds_.size(); }

    /// Throws `protocol_error` if nothing was asked.
    [[nodiscard]] step next() const;

    /// Whether the next command is the only one for its rounds. If so, and it has not run, they can
    /// safely be sent again.
    [[nodiscard]] bool stands_alone() const noexcept {
        return commands_.front().purpose == batch::purpose::locks;
    }

    /// When the next command was written, if `expect` was told.
    [[nodiscard]] time_point asked_at() const noexcept { return commands_.front().asked_at; }

    /// Finishes the next command, and returns the rounds that it served.
    std::vector<round_ptr> pop();

    /// Finishes the next command, which is of `step::locks`, with its reply.
    /// `waiters` is kept up to date. Returns the releases that must be sent again with the keys of
    /// their queues, so that the node can hand those locks to waiters.
    std::vector<round_ptr> read_answers(const wire::reply& from, bool& waiters);

    /// The marker is intact: the held votes count, for rounds that started in the window.
    void confirm_votes(vote_window counted);

    /// The marker has changed: the held votes mean nothing.
    void discard_votes(answer instead = answer::interrupted);

    /// Gives this answer for everything outstanding. The replies are still expected.
    void answer_all(answer given);

    /// Forgets everything outstanding, and returns the rounds that got no reply.
    std::deque<round_ptr> clear();

private:
    struct command {
        core::step step;
        std::size_t rounds;
        time_point asked_at{};
        batch::purpose purpose{};
    };

    struct vote {
        round_ptr round;
        answer given;
    };

    std::vector<round_ptr> read_locks(const wire::reply& from, bool& waiters);
    void read_occupation(const wire::reply& from);
    void read_counters(const wire::reply& from);
    answer read_answer(round& asked, const wire::reply& whole,
                       std::span<const wire::element> part) const;
    answer read_counter(round& asked, const wire::element& from) const;
    answer read_sighting(round& asked, std::span<const wire::element> sighting) const;

    std::size_t node_;
    std::deque<command> commands_;
    std::deque<round_ptr> rounds_;
    std::vector<vote> held_votes_;
};

} // namespace redlock::core
