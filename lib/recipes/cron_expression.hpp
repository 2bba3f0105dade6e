#pragma once

#include <cctz/civil_time.h>

#include <bitset>

#include <string_view>

namespace redlock::detail {

/// A set of calendar times. It knows nothing of time zones.
class cron_expression {
public:
    using values = std::bitset<60>;

    /// Throws `std::invalid_argument`, which says what is wrong and how to write it.
    explicit cron_expression(std::string_view text);

    /// The first time in the set, from `start` on.
    [[nodiscard]] cctz::civil_second first_from(cctz::civil_second start) const;

    [[nodiscard]] bool every_hour() const noexcept { return hours_.count() == 24; }

private:
    [[nodiscard]] bool has(cctz::civil_day day) const;
    [[nodiscard]] bool has_any_day() const;

    values seconds_;
    values minutes_;
    values hours_;
    values days_;
    values months_;
    values weekdays_;

    /// With both day fields given, cron runs on either, and Spring only where both agree.
    bool either_day_ = false;
};

} // namespace redlock::detail
