#include "wire/journal.hpp"

#include "wire/lock_value.hpp"
#include "wire/numbers.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <span>

namespace redlock::wire {
namespace {

using namespace std::string_view_literals;
using std::chrono::milliseconds;

constexpr std::array stage_names{"claimed"sv, "started"sv,   "returned"sv, "stopped"sv,
                                 "failed"sv,  "succeeded"sv, "void"sv};

/// Cut to what sums with the system clock's nanoseconds can hold.
template <class Unit>
std::chrono::sys_time<Unit> time_in(std::string_view digits) noexcept {
    return std::chrono::sys_time<Unit>{
        std::clamp(Unit{leading_number(digits)}, Unit{}, Unit{std::chrono::years{250}})};
}

std::optional<fact> read_fact(std::string_view text) {
    const auto fields = take_fields<5>(text);
    if (!fields)
        return std::nullopt;
    const auto& [tick, stage_name, at, schedule, detail_size] = *fields;
    const auto place =
        static_cast<std::size_t>(std::ranges::find(stage_names, stage_name) - stage_names.begin());
    const auto size = static_cast<std::size_t>(leading_number(detail_size));
    if (place == stage_names.size() || size > text.size())
        return std::nullopt;
    return fact{time_in<std::chrono::seconds>(tick), static_cast<stage>(place),
                time_in<milliseconds>(at),           std::string{schedule},
                std::string{text.substr(0, size)},   std::string{text.substr(size)}};
}

} // namespace

bool is_for_tick(std::string_view value) noexcept {
    return id_of(value).ends_with(tick_mark);
}

std::string write_fact(const fact& known) {
    return fmt::format("{} {} {} {} {} {}{}", known.tick.time_since_epoch().count(),
                       stage_names.at(static_cast<std::size_t>(known.stage)),
                       known.at.time_since_epoch().count(), known.schedule, known.detail.size(),
                       known.detail, known.value);
}

journal_view read_journal(const scan_step& from) {
    journal_view view{time_in<milliseconds>(from.cursor), {}, milliseconds{-1}, {}, {}};
    if (from.keys.size() < 3)
        return view;
    view.journal_left = within_a_century(leading_number(from.keys[0]));
    view.key_left = within_a_century(leading_number(from.keys[1]));
    view.value = from.keys[2];
    for (const std::string& text : std::span{from.keys}.subspan(3)) {
        if (std::optional<fact> known = read_fact(text))
            view.facts.push_back(std::move(*known));
    }
    return view;
}

range_view read_range(const scan_step& from) {
    range_view view{time_in<milliseconds>(from.cursor), {}};
    for (std::size_t at = 0; at + 1 < from.keys.size(); at += 2)
        view.members.push_back({from.keys[at], leading_number(from.keys[at + 1])});
    return view;
}

} // namespace redlock::wire
