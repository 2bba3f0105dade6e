#include "recipes/cron_expression.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

namespace redlock::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::array month_names{"january"sv,   "february"sv, "march"sv,    "april"sv,
                                 "may"sv,       "june"sv,     "july"sv,     "august"sv,
                                 "september"sv, "october"sv,  "november"sv, "december"sv};
constexpr std::array weekday_names{"sunday"sv,   "monday"sv, "tuesday"sv, "wednesday"sv,
                                   "thursday"sv, "friday"sv, "saturday"sv};

constexpr int first_year = 1970;
constexpr int last_year = 2199;
constexpr std::size_t last_in_month = 5;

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
    refuse_cron("{:?} is none of @yearly, @monthly, @weekly, @daily and @hourly", nickname);
}

/// Brings the fields to six, or to seven with a year.
cron_dialect complete(std::vector<std::string>& fields) {
    // Only the day fields have a ?, so its place shows that the minute comes first, as on AWS.
    const bool is_aws = fields.size() == 6 && (fields[2] == "?") != (fields[4] == "?") &&
                        fields[3] != "?" && fields[5] != "?";
    if (fields.size() < 5 || fields.size() > 7) {
        refuse_cron("it has {} fields; write minute, hour, day of month, month and day of week, "
                    "with an optional second before them",
                    fields.size());
    }
    const bool is_crontab = fields.size() == 5;
    if (is_crontab || is_aws)
        fields.insert(fields.begin(), "0");
    if (is_crontab)
        return cron_dialect::crontab;
    return fields.size() == 7 ? cron_dialect::quartz : cron_dialect::spring;
}

bool contains(const cron_field::values& chosen, std::int64_t place) {
    return place >= 0 && std::cmp_less(place, chosen.size()) &&
           chosen[static_cast<std::size_t>(place)];
}

cctz::civil_day last_of_month(cctz::civil_day day) {
    return cctz::civil_day{cctz::civil_month{day} + 1} - 1;
}

cctz::civil_day nearest_weekday(cctz::civil_day day) {
    if (cctz::get_weekday(day) == cctz::weekday::saturday)
        return day.day() == 1 ? day + 2 : day - 1;
    if (cctz::get_weekday(day) == cctz::weekday::sunday)
        return day == last_of_month(day) ? day - 2 : day + 1;
    return day;
}

} // namespace

cron_expression::cron_expression(std::string_view text) {
    std::vector<std::string> fields = split_fields(text);
    text_ = boost::join(fields, " ");
    if (text_ == "-") { // Spring's way to turn a job off.
        years_.emplace();
        return;
    }
    if (text_.starts_with("cron(") && text_.ends_with(')'))
        fields = split_fields(text_.substr(5, text_.size() - 6));
    if (!fields.empty() && fields.front().starts_with('@')) {
        const std::string_view meaning = expand(fields.front());
        if (fields.size() != 1)
            refuse_cron("nothing may follow {}", fields.front());
        fields = split_fields(meaning);
    }
    const cron_dialect dialect = complete(fields);
    const auto restricts = [](const std::string& days) { return days[0] != '*' && days[0] != '?'; };
    either_day_ = dialect == cron_dialect::crontab && restricts(fields[3]) && restricts(fields[5]);

    seconds_ = cron_field{dialect, "second", 0, 59}.read(fields[0]);
    minutes_ = cron_field{dialect, "minute", 0, 59}.read(fields[1]);
    hours_ = cron_field{dialect, "hour", 0, 23}.read(fields[2]);
    read_days(dialect, fields[3]);
    months_ = cron_field{dialect, "month", 1, 12, month_names}.read(fields[4]);
    read_weekdays(dialect, fields[5]);
    if (!first_from(cctz::civil_second{2000}))
        refuse_cron("none of its months has such a day, so it would never tick");
    if (fields.size() == 7 && fields[6] != "*")
        years_ = cron_field{dialect, "year", first_year, last_year}.read(fields[6]);
}

/// Besides the usual items: L, L-3, 15W, LW and L-3W.
void cron_expression::read_days(cron_dialect dialect, const std::string& list) {
    const cron_field field{dialect, "day of month", 1, 31};
    for (std::string item : field.items_of(list)) {
        const bool is_nearest = item.ends_with('w');
        dates& chosen = is_nearest ? weekdays_nearest_ : days_;
        item.resize(item.size() - (is_nearest ? 1 : 0));
        if (item == "l")
            chosen.from_end.set(0);
        else if (item.starts_with("l-"))
            chosen.from_end.set(
                cron_field{dialect, "offset from L", 1, 30}.read_value(item.substr(2)));
        else if (is_nearest)
            chosen.from_start.set(field.read_value(item, "before W, ") - 1);
        else
            chosen.from_start |= field.read_item(item);
    }
}

/// Besides the usual items: FRI#2 and FRIL.
void cron_expression::read_weekdays(cron_dialect dialect, const std::string& list) {
    const bool is_quartz = dialect == cron_dialect::quartz;
    const cron_field field{dialect, "day of week", is_quartz ? 1U : 0U, 7, weekday_names};
    const auto weekday = [&](std::string_view text, std::string_view role) -> auto& {
        return weekdays_.at((field.read_value(text, role) - field.least) % 7);
    };
    for (const std::string& item : field.items_of(list)) {
        if (const std::size_t hash = item.find('#'); hash != std::string::npos) {
            const cron_field ordinal{dialect, "number after #", 1, 5};
            weekday(item.substr(0, hash), "before #, ")
                .set(ordinal.read_value(item.substr(hash + 1)) - 1);
        } else if (item == "l" && is_quartz) {
            weekdays_.back().set();
        } else if (item.ends_with('l')) {
            weekday(item.substr(0, item.size() - 1), "before L, ").set(last_in_month);
        } else {
            const values chosen = field.read_item(item);
            for (std::size_t day = 0; day <= weekdays_.size(); ++day) {
                if (chosen[day])
                    weekdays_.at(day % 7).set();
            }
        }
    }
}

bool cron_expression::has_date(cctz::civil_day day) const {
    const cctz::civil_day last = last_of_month(day);
    const auto is_among = [&](const dates& chosen, cctz::civil_day date) {
        return date.month() == day.month() && (contains(chosen.from_start, date.day() - 1) ||
                                               contains(chosen.from_end, last - date));
    };
    for (cctz::civil_day near = day - 2; near <= day + 2; ++near) {
        if (is_among(weekdays_nearest_, near) && nearest_weekday(near) == day)
            return true;
    }
    return is_among(days_, day);
}

bool cron_expression::has(cctz::civil_day day) const {
    const auto& which = weekdays_.at((1 + static_cast<std::size_t>(cctz::get_weekday(day))) % 7);
    const bool by_weekday = which[static_cast<std::size_t>((day.day() - 1) / 7)] ||
                            (which[last_in_month] && last_of_month(day) - day < 7);
    return either_day_ ? by_weekday || has_date(day) : by_weekday && has_date(day);
}

std::optional<cctz::civil_second> cron_expression::first_from(cctz::civil_second start) const {
    // Within 40 years, the 29th of February falls on every day of the week.
    const cctz::year_t end = years_ ? last_year : start.year() + 40;
    for (cctz::civil_second time = start; time.year() <= end;) {
        if (years_ && !contains(*years_, time.year() - first_year))
            time = cctz::civil_year{time} + 1;
        else if (!contains(months_, time.month() - 1))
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
    return std::nullopt;
}

} // namespace redlock::detail
