#pragma once

#include <chrono>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace redlock {

/// The instants that a cron expression names in a time zone.
///
/// When the clocks change, a schedule that names every hour follows real time. In any other, a
/// skipped time ticks at the change, and a repeated time ticks only the first time.
class schedule {
public:
    /// Five fields as in a crontab, six as in Spring or on AWS, seven as in Quartz, or a name like
    /// `@daily`. The zone is a name of the tz database, such as `Europe/Paris`, or an offset such
    /// as `GMT+8`. Throws `redlock::error`.
    schedule(std::string_view expression, std::string_view time_zone);

    /// In UTC, unless the expression starts with `CRON_TZ=ZONE` or `TZ=ZONE`.
    template <std::convertible_to<std::string_view> Text>
    schedule(const Text& expression) : rules_{read(expression, std::nullopt)} {}

    /// The first tick that is later than `after`, or `sys_seconds::max()` if there is none.
    [[nodiscard]] std::chrono::sys_seconds next(std::chrono::sys_seconds after) const;

    /// Without a zone, in lower case and with single spaces.
    [[nodiscard]] const std::string& expression() const noexcept;

    [[nodiscard]] const std::string& time_zone() const noexcept;

    /// In its zone, as in `Mon 2030-01-07 06:30:00`.
    [[nodiscard]] std::string local_text(std::chrono::sys_seconds time) const;

private:
    struct rules;

    static std::shared_ptr<const rules> read(std::string_view expression,
                                             std::optional<std::string_view> time_zone);

    std::shared_ptr<const rules> rules_;
};

} // namespace redlock
