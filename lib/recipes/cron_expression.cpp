#include "recipes/cron_expression.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace redlock::detail {
namespace {

using namespace std::string_view_literals;
using values = cron_expression::values;

struct cron_field {
    std::string_view label;
    unsigned least;
    unsigned most;
    std::span<const std::string_view> names{}; ///< Of the values from `least` on.
};

constexpr std::array month_names{"january"sv,   "february"sv, "march"sv,    "april"sv,
                                 "may"sv,       "june"sv,     "july"sv,     "august"sv,
                                 "september"sv, "october"sv,  "november"sv, "december"sv};
constexpr std::array weekday_names{"sunday"sv,   "monday"sv, "tuesday"sv, "wednesday"sv,
                                   "thursday"sv, "friday"sv, "saturday"sv};

/// Sunday is both 0 and 7.
constexpr cron_field weekday_field{"day of week", 0, 7, weekday_names};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> why, Arguments&&... arguments) {
    throw std::invalid_argument{fmt::format(why, std::forward<Arguments>(arguments)...)};
}

unsigned read_value(const cron_field& field, std::string_view text, std::string_view role = "") {
    const auto named = std::ranges::find_if(field.names, [&](std::string_view name) {
        return text.size() >= 3 && name.starts_with(text);
    });
    if (named != field.names.end())
        return field.least + static_cast<unsigned>(named - field.names.begin());

    unsigned value = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || stop != text.data() + text.size() || value < field.least ||
        value > field.most) {
        const bool is_quartz =
            text.find_first_of("lw#") != std::string_view::npos && field.label.starts_with("day");
        refuse("{}the {} is {:?}; it must be from {} to {}{}{}", role, field.label, text,
               field.least, field.most, field.names.empty() ? "" : ", or a name",
               is_quartz ? " (L, W and # are not supported)" : "");
    }
    return value;
}

/// One of `*`, `?`, `a` or `a-b`, with an optional `/step`.
values read_item(const cron_field& field, std::string_view item) {
    const std::size_t slash = item.find('/');
    const bool has_step = slash != std::string_view::npos;
    const cron_field steps{field.label, 1, field.most + 1};
    const unsigned step = has_step ? read_value(steps, item.substr(slash + 1), "the step of ") : 1;

    const std::string_view range = item.substr(0, slash);
    const std::size_t dash = range.find('-');
    unsigned first = field.least;
    unsigned last = field.most;
    if (range != "*" && range != "?") {
        first = read_value(field, range.substr(0, dash));
        if (dash != std::string_view::npos)
            last = read_value(field, range.substr(dash + 1));
        else if (!has_step)
            last = first;
    }
    if (&field == &weekday_field && first > last) {
        first %= 7;
        last = last == 0 && first != 0 ? 7 : last;
    }
    if (first > last)
        refuse("the {} range {:?} runs backwards; write it as two ranges with a comma", field.label,
               range);

    values chosen;
    for (unsigned value = first; value <= last; value += step)
        chosen.set(value);
    return chosen;
}

values read_field(const cron_field& field, const std::string& text) {
    std::vector<std::string> items;
    boost::split(items, text, [](char each) { return each == ','; });
    values chosen;
    for (const std::string& item : items) {
        if (item.empty())
            refuse("the {} list {:?} has an empty item; leave no space around a comma", field.label,
                   text);
        chosen |= read_item(field, item);
    }
    return chosen;
}

std::vector<std::string> split_fields(std::string_view text) {
    std::vector<std::string> fields;
    boost::split(fields, boost::to_lower_copy(std::string{text}),
                 [](unsigned char each) { return std::isspace(each) != 0; });
    std::erase(fields, "");
    return fields;
}

std::string_view expand(std::string_view nickname) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 7> meanings{
        {{"@yearly", "0 0 1 1 *"},
         {"@annually", "0 0 1 1 *"},
         {"@monthly", "0 0 1 * *"},
         {"@weekly", "0 0 * * 0"},
         {"@daily", "0 0 * * *"},
         {"@midnight", "0 0 * * *"},
         {"@hourly", "0 * * * *"}}};
    for (const auto& [name, meaning] : meanings) {
        if (name == nickname)
            return meaning;
    }
    refuse("{:?} is none of @yearly, @monthly, @weekly, @daily and @hourly", nickname);
}

bool contains(const values& chosen, int value) {
    return chosen[static_cast<std::size_t>(value)];
}

} // namespace

cron_expression::cron_expression(std::string_view text) {
    constexpr std::size_t longest = 4096;
    if (text.size() > longest)
        refuse("it has {} bytes; the limit is {}", text.size(), longest);
    std::vector<std::string> fields = split_fields(text);
    if (!fields.empty() && fields.front().starts_with('@')) {
        const std::string_view meaning = expand(fields.front());
        if (fields.size() != 1)
            refuse("nothing may follow {}", fields.front());
        fields = split_fields(meaning);
    }
    if (fields.size() == 5) {
        const auto restricts = [](const std::string& days) {
            return days[0] != '*' && days[0] != '?';
        };
        either_day_ = restricts(fields[2]) && restricts(fields[4]);
        fields.insert(fields.begin(), "0");
    }
    if (fields.size() != 6) {
        refuse("it has {} fields; write minute, hour, day of month, month and day of week, with an "
               "optional second before them",
               fields.size());
    }

    seconds_ = read_field({"second", 0, 59}, fields[0]);
    minutes_ = read_field({"minute", 0, 59}, fields[1]);
    hours_ = read_field({"hour", 0, 23}, fields[2]);
    days_ = read_field({"day of month", 1, 31}, fields[3]);
    months_ = read_field({"month", 1, 12, month_names}, fields[4]);
    weekdays_ = read_field(weekday_field, fields[5]);
    weekdays_[0] = weekdays_[7] = weekdays_[0] || weekdays_[7];
    if (!has_any_day())
        refuse("none of its months has such a day, so it would never tick");
}

/// In time, every date of a leap year falls on every day of the week.
bool cron_expression::has_any_day() const {
    for (cctz::civil_day day{2000}; day.year() == 2000; ++day) {
        if (either_day_ || (contains(months_, day.month()) && contains(days_, day.day())))
            return true;
    }
    return false;
}

bool cron_expression::has(cctz::civil_day day) const {
    const bool by_date = contains(days_, day.day());
    const bool by_weekday = contains(weekdays_, 1 + static_cast<int>(cctz::get_weekday(day)));
    return either_day_ ? by_date || by_weekday : by_date && by_weekday;
}

cctz::civil_second cron_expression::first_from(cctz::civil_second start) const {
    for (cctz::civil_second time = start;;) {
        if (!contains(months_, time.month()))
            time = cctz::civil_month{time} + 1;
        else if (!has(cctz::civil_day{time}))
            time = cctz::civil_day{time} + 1;
        else if (!contains(hours_, time.hour()))
            time = cctz::civil_hour{time} + 1;
        else if (!contains(minutes_, time.minute()))
            time = cctz::civil_minute{time} + 1;
        else if (!contains(seconds_, time.second()))
            ++time;
        else
            return time;
    }
}

} // namespace redlock::detail
