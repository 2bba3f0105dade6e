#pragma once

#include "recipes/cron_field.hpp"

#include <cctz/civil_time.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace redlock::detail {

/// A set of calendar times. It knows nothing of time zones.
class cron_expression {
public:
    /// Throws `std::invalid_argument`, which says what is wrong and how to write it.
    explicit cron_expression(std::string_view text);

    /// The first time in the set, from `start` on.
    [[nodiscard]] std::optional<cctz::civil_second> first_from(cctz::civil_second start) const;

    [[nodiscard]] bool every_hour() const noexcept { return hours_.count() == 24; }

    /// In lower case, with single spaces.
    [[nodiscard]] const std::string& text() const noexcept { return text_; }

private:
    using values = cron_field::values;

    void read_days(cron_dialect dialect, const std::string& list);
    void read_weekdays(cron_dialect dialect, const std::string& list);
    [[nodiscard]] bool has_date(cctz::civil_day day) const;
    [[nodiscard]] bool has(cctz::civil_day day) const;

    std::string text_;

    // In each set, bit 0 stands for the field's least value.
    values seconds_;
    values minutes_;
    values hours_;
    values months_;
    std::optional<values> years_;

    /// Days of the month, counted from its first and back from its last.
    struct dates {
        values from_start;
        values from_end;
    };

    dates days_;
    dates weekdays_nearest_; ///< The Monday to Friday that is nearest to each, within the month.

    /// For each day of the week from Sunday, which of them in the month: the first to the fifth,
    /// and the last.
    std::array<std::bitset<6>, 7> weekdays_{};

    /// With both day fields given, cron runs on either, and Spring only where both agree.
    bool either_day_ = false;
};

} // namespace redlock::detail
