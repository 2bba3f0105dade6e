#include "measurement.hpp"

#include <algorithm>
#include <ctime>
#include <stdexcept>

namespace redlock::bench {
namespace {

std::chrono::nanoseconds process_cpu() {
    ::timespec used{};
    ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

double percentile(std::vector<double>& values, std::size_t percent) {
    if (values.empty())
        throw std::runtime_error{"no cycle finished within a round"};
    const auto place = values.begin() + static_cast<std::ptrdiff_t>(values.size() * percent / 100);
    std::ranges::nth_element(values, place);
    return *place;
}

} // namespace

figures median(const std::vector<figures>& rounds) {
    figures result;
    for (const auto figure :
         {&figures::p50_us, &figures::p99_us, &figures::per_second, &figures::cpu_us}) {
        std::vector<double> values(rounds.size());
        std::ranges::transform(rounds, values.begin(), figure);
        result.*figure = percentile(values, 50);
    }
    return result;
}

measurement::measurement(const workload& load) : load_{load} {
    latencies_us_.reserve(std::size_t{1} << 20U);
}

std::string measurement::next_name() {
    static std::uint64_t names = 0;
    return "bench:" + std::to_string(++names);
}

void measurement::acquired(clock::time_point asked, clock::time_point granted) {
    if (phase_ == phase::measuring)
        latencies_us_.push_back(std::chrono::duration<double, std::micro>{granted - asked}.count());
}

bool measurement::released(clock::time_point now) {
    if (phase_ == phase::warming_up && now - phase_start_ >= load_.warm_up) {
        phase_ = phase::measuring;
        phase_start_ = now;
        cpu_ = -process_cpu();
    } else if (phase_ == phase::measuring) {
        ++cycles_;
        if (now - phase_start_ >= load_.length) {
            phase_ = phase::over;
            elapsed_ = now - phase_start_;
            cpu_ += process_cpu();
        }
    }
    return phase_ != phase::over;
}

figures measurement::finish() {
    const auto cycles = static_cast<double>(cycles_);
    return {percentile(latencies_us_, 50), percentile(latencies_us_, 99), cycles / elapsed_.count(),
            cpu_.count() / cycles};
}

} // namespace redlock::bench
