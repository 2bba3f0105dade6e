#include "chaos/timeline.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <set>

namespace redlock::chaos {
namespace {

using checker::time;

constexpr double width = 900;
constexpr double margin = 80;
constexpr double row_height = 26;

/// Shapes by row and time. All text is the program's own, and has no markup characters.
class canvas {
public:
    explicit canvas(time length) : length_{length} {}

    [[nodiscard]] double x(time at) const {
        return margin + ((width - margin - 20) * static_cast<double>(at.count()) /
                         static_cast<double>(length_.count()));
    }

    void bar(double row, time from, time until, std::string_view colour, double rows = 1,
             double opacity = 1) {
        shapes_ += fmt::format(
            R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}" opacity="{}"/>)"
            "\n",
            x(from), (row * row_height) + 3, std::max(x(until) - x(from), 1.5),
            (rows * row_height) - 6, colour, opacity);
    }

    void text(double row, double left, std::string_view words, std::string_view style = "") {
        shapes_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", left,
                               (row * row_height) + 17, style, words);
    }

    [[nodiscard]] std::string svg(double rows) const {
        return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" )"
                           R"(font-family="sans-serif" font-size="12">)"
                           "\n<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{2}</svg>\n",
                           width, rows * row_height, shapes_);
    }

private:
    time length_;
    std::string shapes_;
};

} // namespace

std::string draw_timeline(const std::string& title, const checker::history& run,
                          const checker::findings& found) {
    canvas picture{run.length};
    picture.text(0, 8, title, R"(font-weight="bold" font-size="14")");
    double row = 1;

    std::map<std::string, double> row_of;
    for (const checker::tenure& each : run.tenures)
        row_of[each.worker];
    for (auto& [worker, place] : row_of) {
        place = row++;
        picture.text(place, 8, worker + " holds");
    }
    for (const checker::tenure& each : run.tenures)
        picture.bar(row_of[each.worker], each.from, each.until, "#2b6cb0");
    std::set<std::size_t> refused_tenures;
    for (const checker::write& each : found.refused_writes) {
        if (refused_tenures.insert(each.tenure).second)
            picture.text(row, picture.x(each.at) - 4, "✕ write refused");
    }
    if (!refused_tenures.empty())
        picture.text(row++, 8, "store");

    for (const checker::violation& each : found.violations) {
        picture.bar(1, each.from, each.until, "#e53e3e", row, 0.4);
        if (each.broken == checker::rule::one_holder)
            picture.text(row, picture.x(each.from) + 4, "two holders", R"(font-weight="bold")");
    }
    row += found.violations.empty() ? 0 : 1;

    picture.text(row, 8, "faults");
    std::vector<checker::fault> faults = run.faults;
    std::ranges::sort(faults, {}, &checker::fault::from);
    for (const checker::fault& each : faults) {
        picture.bar(row, each.from, each.until, "#f6c177");
        const bool near_the_end = each.from > run.length * 3 / 4;
        picture.text(row++, picture.x(each.from) + (near_the_end ? -4 : 4), each.what,
                     near_the_end ? R"(text-anchor="end")" : "");
    }

    const std::chrono::seconds tick{run.length > std::chrono::seconds{20} ? 5 : 1};
    for (std::chrono::seconds at{}; at <= run.length; at += tick)
        picture.text(row, picture.x(at), fmt::format("{} s", at.count()),
                     R"(text-anchor="middle" fill="#666")");
    return picture.svg(row + 1);
}

} // namespace redlock::chaos
