#pragma once

// Lets Boost.Test show the library's values when a check fails.

#include <redlock/error.hpp>
#include <redlock/report.hpp>

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <ostream>
#include <string_view>

namespace redlock {

template <class Enumeration>
    requires requires(Enumeration value) { redlock::to_string(value); }
std::ostream& operator<<(std::ostream& out, Enumeration value) {
    return out << to_string(value);
}

inline boost::test_tools::predicate_result mentions(std::string_view text, std::string_view part) {
    boost::test_tools::predicate_result found = text.find(part) != std::string_view::npos;
    found.message() << "\n  in: " << text;
    return found;
}

} // namespace redlock

template <class Rep, class Period>
struct boost::test_tools::tt_detail::print_log_value<std::chrono::duration<Rep, Period>> {
    void operator()(std::ostream& out, std::chrono::duration<Rep, Period> value) const {
        out << std::chrono::duration<double, std::milli>{value}.count() << " ms";
    }
};
