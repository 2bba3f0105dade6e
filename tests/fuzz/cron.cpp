// A libFuzzer target for cron expressions. The first bytes choose a time zone and a time.

#include <redlock/error.hpp>
#include <redlock/schedule.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

namespace {

using namespace std::chrono_literals;

void follow(const redlock::schedule& when, std::chrono::sys_seconds time) {
    for (int ticks = 0; ticks != 3; ++ticks) {
        const std::chrono::sys_seconds next = when.next(time);
        if (next == std::chrono::sys_seconds::max())
            return;
        // Instances look at different times, and must agree on the ticks.
        if (next <= time || when.next(next - 1s) != next ||
            when.next(time + ((next - time) / 2)) != next)
            throw std::logic_error{"the next tick depends on when it is asked for"};
        time = next;
    }
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::span input{data, size};
    if (size < 3)
        return 0;
    using namespace std::chrono;
    constexpr std::array zones{"UTC", "Europe/Paris", "America/Santiago", "Australia/Lord_Howe"};
    // Days on which the clocks of those zones change.
    constexpr std::array<sys_days, 6> days{2027y / 3 / 27, 2027y / 4 / 3,   2027y / 9 / 4,
                                           2027y / 10 / 2, 2027y / 10 / 30, 2028y / 2 / 28};
    try {
        follow({std::string{input.begin() + 3, input.end()}, zones.at(input[0] % zones.size())},
               days.at(input[1] % days.size()) + (input[2] * 421s));
    } catch (const redlock::error& refusal) {
        if (std::string_view{refusal.what()}.find('\n') != std::string_view::npos)
            throw std::logic_error{"a refusal has two lines"};
    }
    return 0;
}
