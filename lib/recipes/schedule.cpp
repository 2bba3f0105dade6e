#include <redlock/schedule.hpp>

#include "common/refusal.hpp"
#include "recipes/cron_expression.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cctz/time_zone.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <stdexcept>

namespace redlock {
namespace {

using std::chrono::sys_seconds;
using lookup = cctz::time_zone::civil_lookup;

detail::cron_expression read_expression(std::string_view text) {
    try {
        return detail::cron_expression{text};
    } catch (const std::invalid_argument& fault) {
        refuse_option(
            fmt::format("in the cron expression {:?}, {}", text.substr(0, 100), fault.what()));
    }
}

/// Takes `CRON_TZ=ZONE` off the start of an expression.
std::optional<std::string> take_zone(std::string& expression) {
    if (!boost::istarts_with(expression, "CRON_TZ=") && !boost::istarts_with(expression, "TZ="))
        return std::nullopt;
    const std::size_t start = expression.find('=') + 1;
    const std::size_t end = std::min(expression.find_first_of(" \t\r\n"), expression.size());
    std::string zone =
        boost::trim_copy_if(expression.substr(start, end - start), boost::is_any_of("\"'"));
    expression.erase(0, end);
    return zone;
}

/// As people mean it: GMT+8 is ahead of Greenwich, although Etc/GMT+8 is behind.
std::optional<std::chrono::minutes> read_offset(std::string name) {
    if (boost::istarts_with(name, "GMT") || boost::istarts_with(name, "UTC"))
        name.erase(0, 3);
    if (name.size() == 2 || name.find(':') == 2)
        name.insert(1, "0");
    sys_seconds midnight;
    if (name.find_first_of("+-") != 0 ||
        !cctz::parse("%Y %Ez", "1970 " + name, cctz::utc_time_zone(), &midnight))
        return std::nullopt;
    return -std::chrono::floor<std::chrono::minutes>(midnight.time_since_epoch());
}

struct named_zone {
    std::string name;
    cctz::time_zone zone{};
};

named_zone load_zone(std::string_view given) {
    named_zone found{boost::trim_copy(std::string{given})};
    if (boost::iequals(found.name, "UTC"))
        return {"UTC"};
    if (const std::optional<std::chrono::minutes> offset = read_offset(found.name)) {
        found.zone = cctz::fixed_time_zone(*offset);
        found.name = cctz::format("UTC%Ez", sys_seconds{}, found.zone);
    } else if (!cctz::load_time_zone(found.name, &found.zone)) {
        refuse_option(fmt::format("the time zone {:?} is not in this machine's tzdata; write it as "
                                  "in Europe/Paris, in that letter case",
                                  found.name));
    }
    return found;
}

} // namespace

struct schedule::rules {
    detail::cron_expression times;
    cctz::time_zone zone;
    std::string zone_name;
};

std::shared_ptr<const schedule::rules> schedule::read(std::string_view expression,
                                                      std::optional<std::string_view> time_zone) {
    check_size("the cron expression", expression.size(), 4096);
    std::string text = boost::trim_copy(std::string{expression});
    const std::optional<std::string> prefix = take_zone(text);
    auto [name, zone] = load_zone(prefix ? *prefix : time_zone.value_or("UTC"));
    if (prefix && time_zone && load_zone(*time_zone).name != name) {
        refuse_option(fmt::format(
            "the cron expression is in {}, and the time zone is {:?}; give one", name, *time_zone));
    }
    return std::make_shared<rules>(rules{read_expression(text), zone, std::move(name)});
}

schedule::schedule(std::string_view expression, std::string_view time_zone)
    : rules_{read(expression, time_zone)} {}

const std::string& schedule::expression() const noexcept {
    return rules_->times.text();
}

const std::string& schedule::time_zone() const noexcept {
    return rules_->zone_name;
}

std::string schedule::local_text(sys_seconds time) const {
    return cctz::format("%a %Y-%m-%d %H:%M:%S", time, rules_->zone);
}

sys_seconds schedule::next(sys_seconds after) const {
    const auto& [times, zone, zone_name] = *rules_;
    const cctz::civil_second now = cctz::convert(after, zone);

    // Just before the clocks are put back, local times that have passed are about to come again.
    sys_seconds second_pass = sys_seconds::max();
    if (const lookup here = zone.lookup(now);
        times.every_hour() && here.kind == lookup::REPEATED && after < here.trans) {
        const auto again = times.first_from(cctz::convert(here.trans, zone));
        if (again && zone.lookup(*again).kind == lookup::REPEATED &&
            zone.lookup(*again).trans == here.trans)
            second_pass = zone.lookup(*again).post;
    }

    for (auto time = times.first_from(now + 1); time; time = times.first_from(*time + 1)) {
        const lookup found = zone.lookup(*time);
        if (found.kind == lookup::SKIPPED && times.every_hour())
            continue;
        if (found.kind == lookup::SKIPPED)
            return found.trans;
        if (found.pre > after)
            return std::min(found.pre, second_pass);
        if (times.every_hour())
            return found.post;
    }
    return second_pass;
}

} // namespace redlock
