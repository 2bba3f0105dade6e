#pragma once

#include <redlock/options.hpp>

#include <CLI/CLI.hpp>
#include <spdlog/fmt/fmt.h>

#include <map>
#include <string>

namespace redlock::cli {

/// One number with its unit, or several, as in 1h30m.
inline interval read_duration(const std::string& flag, const std::string& typed) {
    using units = CLI::AsNumberWithUnit;
    const std::map<std::string, double> seconds{{"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
                                                {"sec", 1},   {"m", 60},    {"min", 60},
                                                {"h", 3600},  {"d", 86400}};
    const units to_seconds{seconds, units::CASE_INSENSITIVE};
    constexpr const char* letters = "smhdnSMHDN";
    try {
        interval total{};
        std::string rest = typed == "0" ? "0s" : typed;
        for (std::size_t unit = 0; (unit = rest.find_first_of(letters)) != std::string::npos;) {
            std::string part = rest.substr(0, rest.find_first_of("0123456789", unit));
            rest.erase(0, part.size());
            if (!to_seconds(part).empty() || !(std::stod(part) >= 0))
                break;
            total += interval{std::stod(part)};
            if (rest.empty())
                return total;
        }
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): CLI11 does not name the flag.
    }
    throw CLI::ValidationError{fmt::format(
        "{} is {:?}; write a number and a unit, such as 500ms, 1.5s or 1h30m", flag, typed)};
}

/// `target` is an `interval`, or an optional one.
template <class Target>
CLI::Option* add_duration(CLI::App& to, const std::string& flags, Target& target,
                          const std::string& meaning) {
    const std::string flag = flags.substr(flags.rfind("--"));
    const auto store = [&target, flag](const std::string& text) {
        target = read_duration(flag, text);
    };
    return to.add_option_function<std::string>(flags, store, meaning)->type_name("D");
}

} // namespace redlock::cli
