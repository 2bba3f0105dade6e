#include "recipes/cron_field.hpp"

#include <boost/algorithm/string/split.hpp>

#include <algorithm>
#include <charconv>

namespace redlock::detail {

unsigned cron_field::read_value(std::string_view text, std::string_view role) const {
    const auto named = std::ranges::find_if(
        names, [&](std::string_view name) { return text.size() >= 3 && name.starts_with(text); });
    if (named != names.end())
        return least + static_cast<unsigned>(named - names.begin());

    unsigned value = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc{} && stop == text.data() + text.size() && value >= least &&
        value <= most)
        return value;
    if (label == "day of week" && value >= 1970 && dialect == cron_dialect::spring)
        refuse_cron("its sixth field looks like a year; that goes seventh, after the day of week");
    refuse_cron("{}the {} is {:?}; it must be from {} to {}{}", role, label, text, least, most,
                names.empty() ? "" : ", or a name");
}

cron_field::values cron_field::read_item(std::string_view item) const {
    const std::size_t slash = item.find('/');
    const bool has_step = slash != std::string_view::npos;
    // In a crontab, */90 is nearly always meant as every 90 minutes, which it is not.
    const cron_field steps{dialect, label, 1, dialect == cron_dialect::crontab ? most + 1 : 1000};
    const unsigned step = has_step ? steps.read_value(item.substr(slash + 1), "the step of ") : 1;

    // Where Sunday is both 0 and 7. Spring's week starts on Monday.
    const bool has_two_sundays = most == 7 && least == 0;
    const bool starts_on_monday = has_two_sundays && dialect == cron_dialect::spring;
    const std::string_view range = item.substr(0, slash);
    const std::size_t dash = range.find('-');
    unsigned first = starts_on_monday ? 1 : least;
    unsigned last = most;
    if (dash != std::string_view::npos) {
        first = read_value(range.substr(0, dash));
        last = read_value(range.substr(dash + 1));
    } else if (range != "*" && range != "?" &&
               (!range.empty() || dialect != cron_dialect::quartz)) {
        first = starts_on_monday && range == "sun" ? 7 : read_value(range);
        last = has_step ? most : first;
    }
    if (has_two_sundays && first > last) {
        first %= 7;
        last = last == 0 && first != 0 ? 7 : last;
    }
    if (first > last && (dialect != cron_dialect::quartz || label == "year"))
        refuse_cron("the {} range {:?} runs backwards; write it as two ranges with a comma", label,
                    range);

    const unsigned count = most - least + 1;
    values chosen;
    for (unsigned value = first; value <= last + (first > last ? count : 0); value += step)
        chosen.set((value - least) % count);
    return chosen;
}

std::vector<std::string> cron_field::items_of(const std::string& list) const {
    std::vector<std::string> items;
    boost::split(items, list, [](char each) { return each == ','; });
    if (std::ranges::count(items, "") != 0)
        refuse_cron("the {} list {:?} has an empty item; leave no space around a comma", label,
                    list);
    return items;
}

cron_field::values cron_field::read(const std::string& list) const {
    values chosen;
    for (const std::string& item : items_of(list))
        chosen |= read_item(item);
    return chosen;
}

} // namespace redlock::detail
