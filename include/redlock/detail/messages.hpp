#pragma once

// What the public types ask of the engine, and what it answers.

#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

namespace redlock::core {
class grant;
} // namespace redlock::core

namespace redlock::detail {

/// Names one call. A lease goes by the id of the call that acquired it.
using call_id = std::uint64_t;

/// The id of a command whose outcome nobody awaits.
inline constexpr call_id no_call = 0;

struct acquire_command {
    acquire_command(std::string_view lock_name, const acquire_options& given, bool waits)
        : name{lock_name}, task{given.task}, options{given}, wait{waits} {
        options.task = {}; // The view may dangle by the time the engine runs.
    }

    std::string name;
    std::string task;
    acquire_options options;
    bool wait;
};

struct inspect_command {
    std::string name;
};

struct wait_ready_command {
    std::optional<interval> timeout;
};

struct extend_command {
    call_id lease;
    std::optional<interval> ttl;
};

struct wait_lost_command {
    call_id lease;
};

struct release_command {
    call_id lease;
};

struct close_command {};

struct cancel_command {
    call_id call;
    call_id lease; ///< The lease that the call was made on, or `no_call`.
};

using command = std::variant<acquire_command, inspect_command, wait_ready_command, extend_command,
                             wait_lost_command, release_command, close_command, cancel_command>;

struct outcome {
    call_id call = no_call;
    error_code code{};
    std::shared_ptr<const redlock::report> report{};
    std::shared_ptr<core::grant> grant{};
    release_status release = release_status::unconfirmed;
};

} // namespace redlock::detail
