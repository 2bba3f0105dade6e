#pragma once

// What the public types ask of the engine, and what it answers.

#include "core/base/time.hpp"
#include "wire/journal.hpp"

#include <redlock/detail/saved_options.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <any>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace redlock::core {

class lease_state;
struct job;

/// Names one call.
using call_id = std::uint64_t;

/// The id of a command whose outcome nobody awaits.
inline constexpr call_id no_call = 0;

/// A lease goes by the call that won its lock, and the call that entered it. They differ after a
/// re-entry.
struct lease_id {
    call_id holding = no_call;
    call_id entry = no_call;
};

struct acquire_command {
    std::string name;
    detail::saved_options options;
    bool wait;
};

struct acquire_all_command {
    std::vector<std::string> names;
    detail::saved_options options;
    bool wait;
};

struct adopt_command {
    std::string exported;
    detail::saved_options options;
};

struct inspect_command {
    std::string name;
};

struct observe_command {
    std::string name;
    std::optional<std::string> known_value; ///< Empty for nobody.
};

struct break_command {
    std::string name;
    break_options options;
};

struct list_command {
    std::string pattern;
};

struct waiters_command {
    std::string name;
};

struct history_command {
    std::string name;
};

struct repair_command {};

/// Follows a job's schedule until this client is to run a tick, and gives the lease for that.
struct await_run_command {
    std::shared_ptr<core::job> job;
};

/// Tells the nodes how far the job's current run has come.
struct note_run_command {
    std::shared_ptr<core::job> job;
    wire::stage stage;
    std::string detail{};
};

struct wait_ready_command {
    std::optional<interval> timeout;
};

struct extend_command {
    lease_id lease;
    std::optional<interval> ttl;
};

struct wait_lost_command {
    lease_id lease;
};

struct release_command {
    lease_id lease;
};

/// Ends a lease, and leaves keys of another kind in its place.
struct transfer_command {
    lease_id lease;
    key_kind successor;
    std::optional<interval> lifetime;
};

struct drain_command {
    std::optional<interval> timeout;
};

struct close_command {};

struct cancel_command {
    call_id call;
    call_id holding; ///< Of the lease that the call was made on, or `no_call`.
};

using command = std::variant<acquire_command, adopt_command, acquire_all_command, inspect_command,
                             observe_command, break_command, list_command, waiters_command,
                             history_command, repair_command, await_run_command, note_run_command,
                             wait_ready_command, extend_command, wait_lost_command, release_command,
                             transfer_command, drain_command, close_command, cancel_command>;

struct outcome {
    call_id call = no_call;
    error_code code{};
    std::shared_ptr<const redlock::report> report{};
    std::shared_ptr<lease_state> lease{};
    release_status release = release_status::unconfirmed;
    std::vector<std::string> names{};
    std::any found{}; ///< Waiters or runs.
    std::string exported{};
};

/// A lock that is no longer held.
struct ending {
    std::shared_ptr<const lease_state> lease;
    duration held_for;
    std::shared_ptr<const report> loss; ///< Null if it was released.
};

} // namespace redlock::core
