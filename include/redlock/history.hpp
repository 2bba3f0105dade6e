#pragma once

#include <redlock/report.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redlock {

/// A job's records are named `NAME:__ran__:TICK`.
inline constexpr std::string_view record_suffix = ":__ran__";

enum class run_state : std::uint8_t {
    running,
    succeeded,
    failed,     ///< It threw.
    stopped,    ///< It was told to stop, as when its lease was lost.
    unfinished, ///< Its instance claimed the tick, and then died or was cut off.
    given_back, ///< Its instance claimed the tick, and left it to another without starting.
};

/// One attempt at a tick of a scheduled job.
struct past_run {
    std::chrono::sys_seconds tick{};
    holder runner{};

    /// By the nodes' clocks. If it is not known to have started, when it claimed the tick.
    std::chrono::system_clock::time_point started_at{};

    /// Unset unless it is known to have ended.
    std::optional<std::chrono::milliseconds> duration{};

    run_state state = run_state::running;

    /// The text of a `job_failure`.
    std::string detail{};
};

std::string_view to_string(run_state value) noexcept;

} // namespace redlock
