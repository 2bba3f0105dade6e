#pragma once

#include <chrono>
#include <concepts>
#include <memory>
#include <string_view>

namespace redlock {

/// The instants that a cron expression names in a time zone.
///
/// When the clocks change, a schedule that names every hour follows real time. In any other, a
/// skipped time ticks at the change, and a repeated time ticks only the first time.
class schedule {
public:
    /// Five fields, or six with the seconds first, or a name such as `@daily`. The zone is a name
    /// of the tz database, such as `Europe/Paris`. Throws `redlock::error`.
    schedule(std::string_view expression, std::string_view time_zone = "UTC");

    template <std::convertible_to<std::string_view> Text>
    schedule(const Text& expression) : schedule{expression, "UTC"} {}

    /// The first tick that is later than `after`.
    [[nodiscard]] std::chrono::sys_seconds next(std::chrono::sys_seconds after) const;

private:
    struct rules;
    std::shared_ptr<const rules> rules_;
};

} // namespace redlock
