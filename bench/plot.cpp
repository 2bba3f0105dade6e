#include "output.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace redlock::bench {
namespace {

/// Both axes are logarithmic. The horizontal one counts nines: 0 for the minimum, 3 for p99.9.
class chart {
public:
    static constexpr double nines = 3;
    static constexpr double left = 70;
    static constexpr double right = 570;
    static constexpr double top = 40;
    static constexpr double bottom = 330;

    explicit chart(const std::vector<subject_figures>& results) {
        for (const subject_figures& each : results) {
            lowest_ =
                std::min(lowest_, std::floor(std::log10(each.measured.latencies.percentile_us(0))));
            highest_ = std::max(highest_,
                                std::ceil(std::log10(each.measured.latencies.percentile_us(99.9))));
        }
    }

    [[nodiscard]] std::string grid() const {
        constexpr std::string_view line =
            R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#ddd"/><text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)"
            "\n";
        std::string svg;
        for (const double percent : {0.0, 50.0, 90.0, 99.0, 99.9}) {
            const double at = x(-std::log10(1 - (percent / 100)));
            svg += fmt::format(line, at, top, at, bottom, at, bottom + 18, "middle",
                               fmt::format("p{:g}", percent));
        }
        for (auto power = static_cast<int>(lowest_); power <= static_cast<int>(highest_); ++power) {
            const double latency = std::pow(10, power);
            const double at = y(latency);
            svg += fmt::format(line, left, at, right, at, left - 6, at + 4, "end",
                               power < 3 ? fmt::format("{:g} µs", latency)
                                         : fmt::format("{:g} ms", latency / 1000));
        }
        return svg;
    }

    [[nodiscard]] std::string points(const histogram& latencies) const {
        constexpr int steps = 60;
        std::string all;
        for (int step = 0; step <= steps; ++step) {
            const double so_far = nines * step / steps;
            all += fmt::format("{:.1f},{:.1f} ", x(so_far),
                               y(latencies.percentile_us(100 * (1 - std::pow(10, -so_far)))));
        }
        return all;
    }

private:
    static double x(double so_far) { return left + ((right - left) * so_far / nines); }

    [[nodiscard]] double y(double latency) const {
        return bottom - ((bottom - top) * (std::log10(latency) - lowest_) / (highest_ - lowest_));
    }

    double lowest_ = 9;
    double highest_ = 0;
};

} // namespace

std::string as_svg(const std::string& scenario, const std::vector<subject_figures>& results) {
    constexpr std::array colours{"#d55e00", "#e69f00", "#cc79a7", "#000000",
                                 "#009e73", "#56b4e9", "#0072b2"};
    const chart axes{results};
    std::string svg = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 360" font-family="sans-serif" font-size="12">
<rect width="720" height="360" fill="white"/>
<text x="70" y="24" font-size="14">{}: time to acquire, by percentile</text>
{})",
        scenario, axes.grid());
    for (std::size_t place = 0; place != results.size(); ++place) {
        svg += fmt::format(
            R"(<polyline points="{0}" fill="none" stroke="{1}" stroke-width="2"/><text x="584" y="{2}" fill="{1}">{3}</text>)"
            "\n",
            axes.points(results[place].measured.latencies), colours.at(place % colours.size()),
            52 + (20 * place), results[place].subject);
    }
    return svg + "</svg>\n";
}

} // namespace redlock::bench
