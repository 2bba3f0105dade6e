#pragma once

// What a node can be asked to do with a key and a value.

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace redlock::wire {

/// A waiter's place in a lock's queue. The smallest number is served first.
struct ticket {
    std::int64_t number = 0;

    /// A node raises a proposal to the back of its queue, if need be.
    bool is_proposal = false;
};

namespace ask {

using std::chrono::milliseconds;

/// Adds facts to the key's journal.
struct append {
    milliseconds ttl;
    std::vector<std::string> facts;
};

/// Stores the value, which is a record, if the key is free. Any record there is a vote.
struct record {
    milliseconds ttl;
};

/// Joins the lock's queue or stays in it, and takes the lock if it is this value's turn.
struct wait {
    milliseconds ttl;
    wire::ticket ticket;
    std::string terms; ///< From `write_terms`.
};

struct release {};

/// `SET NX PX`.
struct acquire {
    milliseconds ttl;
};

/// An acquire that is shared or fenced.
struct take {
    milliseconds ttl;
    std::uint64_t fence; ///< Zero for none.
};

/// Puts the value in the place of another.
struct swap {
    milliseconds ttl;
    std::string old_value;
};

/// An acquire whose answer does not matter.
struct fill {
    milliseconds ttl;
};

/// Renews, and records a fence.
struct confirm {
    milliseconds ttl;
    std::uint64_t fence; ///< Zero for none.
};

struct renew {
    milliseconds ttl;
};

/// Puts the value, which is a tombstone, in the place of whoever holds the lock.
struct revoke {
    bool force;           ///< Also replaces another library's lock.
    milliseconds longest; ///< The most that the tombstone may live. Zero for no limit.
};

struct inspect {};

/// Asks whoever has the value, which is one that may linger, to give the lock up.
struct recall {};

/// Reads the key, and its journal from this tick on.
struct read_journal {
    std::chrono::sys_seconds since;
};

/// Reads the key, which is a sorted set, between these ranks.
struct range {
    std::int64_t first;
    std::int64_t last;
};

/// One step of a search for keys. It is about no one key.
struct scan {
    std::string pattern;
    std::string cursor;
};

/// Which of the keys that a step has found are locks. It is about no one key.
struct sift {
    std::vector<std::string> keys; ///< As the step gave them.
    std::string cursor;            ///< Comes back in the reply.
};

} // namespace ask

/// A batch sends its requests in this order, so that:
/// - a node learns how a run ended before it frees the run's lock;
/// - a waiter that yields is back in the queue before its release hands the lock on;
/// - a release frees its key before an acquire asks for it, and an acquire precedes its renewal.
using request =
    std::variant<ask::append, ask::record, ask::wait, ask::release, ask::acquire, ask::take,
                 ask::swap, ask::fill, ask::confirm, ask::renew, ask::revoke, ask::inspect,
                 ask::recall, ask::read_journal, ask::range, ask::scan, ask::sift>;

template <class... Kind>
constexpr bool is(const request& asked) noexcept {
    return (std::holds_alternative<Kind>(asked) || ...);
}

/// Whether a node that got this may have the value, in a lock or in a queue.
constexpr bool leaves_value(const request& asked) noexcept {
    return is<ask::record, ask::wait, ask::acquire, ask::take, ask::swap, ask::fill>(asked);
}

/// Whether the reply is a list of texts, and no vote on a lock.
constexpr bool lists(const request& asked) noexcept {
    return is<ask::read_journal, ask::range, ask::scan, ask::sift>(asked);
}

} // namespace redlock::wire
