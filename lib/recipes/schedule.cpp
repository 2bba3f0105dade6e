#include <redlock/schedule.hpp>

#include "recipes/cron_expression.hpp"

#include <redlock/error.hpp>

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
        throw error{{.code = errc::invalid_option,
                     .detail = fmt::format("in the cron expression {:?}, {}", text.substr(0, 100),
                                           fault.what())}};
    }
}

cctz::time_zone load_zone(std::string_view given) {
    const std::string name = boost::trim_copy(std::string{given});
    cctz::time_zone zone;
    if (!boost::iequals(name, "UTC") && !cctz::load_time_zone(name, &zone)) {
        throw error{{.code = errc::invalid_option,
                     .detail = fmt::format("the time zone {:?} is not in this machine's tzdata; "
                                           "write it as in Europe/Paris, in that letter case",
                                           name)}};
    }
    return zone;
}

} // namespace

struct schedule::rules {
    detail::cron_expression times;
    cctz::time_zone zone;
};

schedule::schedule(std::string_view expression, std::string_view time_zone)
    : rules_{std::make_shared<rules>(rules{read_expression(expression), load_zone(time_zone)})} {}

sys_seconds schedule::next(sys_seconds after) const {
    const auto& [times, zone] = *rules_;
    const cctz::civil_second now = cctz::convert(after, zone);

    // Calendar times that are already past may be about to come again.
    sys_seconds second_pass = sys_seconds::max();
    if (const lookup here = zone.lookup(now);
        times.every_hour() && here.kind == lookup::REPEATED && after < here.trans) {
        const lookup again = zone.lookup(times.first_from(cctz::convert(here.trans, zone)));
        if (again.kind == lookup::REPEATED)
            second_pass = again.post;
    }

    for (cctz::civil_second time = times.first_from(now + 1);; time = times.first_from(time + 1)) {
        const lookup found = zone.lookup(time);
        if (found.kind == lookup::SKIPPED && times.every_hour())
            continue;
        if (found.kind == lookup::SKIPPED)
            return found.trans;
        if (found.pre > after)
            return std::min(found.pre, second_pass);
        if (times.every_hour())
            return found.post;
    }
}

} // namespace redlock
