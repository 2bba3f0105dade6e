#pragma once

// A name's journal is a set of facts, to which clients only add. So copies are merged by their
// union, and no copy can undo anything. A fact is
//
//   TICK STAGE TIME SCHEDULE DETAIL-SIZE DETAILVALUE
//
// where VALUE is that of the lease which ran the tick, or of the record that is void.

#include "wire/replies.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::wire {

/// A journal's key is the lock's key plus this.
inline constexpr std::string_view journal_suffix = ":__redlock__:journal";

/// How many facts a journal keeps; a run leaves three. A tick's facts are only dropped together, so
/// a journal can have more.
inline constexpr std::size_t facts_kept = 300;
inline constexpr std::size_t most_facts_read = 1024;
inline constexpr std::size_t longest_detail = 200;

/// The id of a lease that is taken for a tick ends with this. Version 0.1.0 writes no facts, and
/// its records can be recognised because they lack this mark.
inline constexpr std::string_view tick_mark = "#";

bool is_for_tick(std::string_view value) noexcept;

/// A later stage of a run overrides an earlier one.
enum class stage : std::uint8_t {
    claimed,
    started,
    returned, ///< It never started, and does not count.
    stopped,
    failed,
    succeeded,
    voided, ///< Not of a run: the record with this value was broken.
};

using stored_time = std::chrono::sys_time<std::chrono::milliseconds>;

struct fact {
    std::chrono::sys_seconds tick{};
    wire::stage stage{};
    stored_time at{}; ///< By the nodes' clocks.
    std::string schedule = "-";
    std::string detail{};
    std::string value{};

    auto operator<=>(const fact&) const = default;
};

std::string write_fact(const fact& known);

/// The result of scripts/read_journal.lua.
struct journal_view {
    stored_time now;
    std::chrono::milliseconds journal_left;
    std::chrono::milliseconds key_left; ///< Negative if there is no key, or it never expires.
    std::string value;
    std::vector<fact> facts; ///< Without those that this version cannot read.
};

journal_view read_journal(const scan_step& from);

/// The result of scripts/range.lua.
struct range_view {
    struct member {
        std::string text;
        std::int64_t score;
    };

    stored_time now;
    std::vector<member> members;
};

range_view read_range(const scan_step& from);

} // namespace redlock::wire
