#include "measurement.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>
#include <numeric>
#include <random>
#include <stdexcept>

#include <malloc.h>
#include <unistd.h>

namespace redlock::bench {
namespace {

clock::time_point after(clock::time_point start, interval length) {
    return start + std::chrono::round<clock::duration>(length);
}

double median(const std::vector<round_result>& rounds, const auto& figure_of) {
    std::vector<double> values(rounds.size());
    std::ranges::transform(rounds, values.begin(), figure_of);
    std::ranges::sort(values);
    return values.at(values.size() / 2);
}

double total_cycles(const round_result& round) {
    return static_cast<double>(std::reduce(round.cycles.begin(), round.cycles.end()));
}

double jain_index(const round_result& round) {
    const auto squares = static_cast<double>(std::transform_reduce(
        round.cycles.begin(), round.cycles.end(), round.cycles.begin(), std::uint64_t{}));
    return std::pow(total_cycles(round), 2) /
           std::max(1.0, static_cast<double>(round.cycles.size()) * squares);
}

} // namespace

void histogram::add(microseconds latency) noexcept {
    const auto bin =
        static_cast<std::size_t>(std::log(std::max(latency.count(), 1.0)) * bins_per_e);
    std::atomic_ref{bins_[std::min(bin, bins_.size() - 1)]}.fetch_add(1, std::memory_order_relaxed);
}

histogram& histogram::operator+=(const histogram& other) {
    std::ranges::transform(bins_, other.bins_, bins_.begin(), std::plus{});
    return *this;
}

std::uint64_t histogram::count() const {
    return std::reduce(bins_.begin(), bins_.end());
}

double histogram::percentile_us(double percent) const {
    double below = static_cast<double>(count()) * percent / 100;
    for (std::size_t bin = 0; bin != bins_.size(); ++bin) {
        below -= static_cast<double>(bins_[bin]);
        if (below < 0)
            return std::exp((static_cast<double>(bin) + 0.5) / bins_per_e);
    }
    throw std::runtime_error{"no cycle finished; give a longer --duration"};
}

figures::figures(const std::vector<round_result>& rounds)
    : per_second{median(
          rounds,
          [](const round_result& each) { return total_cycles(each) / each.length.count(); })},
      cpu_us{median(rounds,
                    [](const round_result& each) {
                        return microseconds{each.cpu}.count() / std::max(1.0, total_cycles(each));
                    })},
      fairness{median(rounds, jain_index)},
      memory_growth{median(rounds, &round_result::memory_growth)},
      shares_of_shards(rounds.front().work_of_shards.size()) {
    for (const round_result& each : rounds) {
        latencies += each.latencies;
        std::ranges::transform(shares_of_shards, each.work_of_shards, shares_of_shards.begin(),
                               std::plus{});
    }
    const double all = std::accumulate(shares_of_shards.begin(), shares_of_shards.end(), 0.0);
    for (double& share : shares_of_shards)
        share /= all;
}

interval process_cpu() {
    ::timespec used{};
    ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

double heap_bytes() {
    const struct ::mallinfo2 heap = ::mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

double resident_bytes() {
    double pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages >> pages;
    return pages * static_cast<double>(::getpagesize());
}

measurement::measurement(const workload& load)
    : load_{load},
      names_{fmt::format("{:x<{}}", fmt::format("{:08x}:", std::random_device{}()),
                         load.name_size + 1)},
      started_(load.all_callers()),
      from_{after(start_, load.warm_up)},
      until_{after(from_, load.length)},
      result_{.cycles = std::vector<std::uint64_t>(load.all_callers()), .length = load.length},
      meter_{[this] {
          std::this_thread::sleep_until(from_);
          const interval cpu = process_cpu();
          const double memory = resident_bytes();
          std::this_thread::sleep_until(until_);
          result_.cpu = process_cpu() - cpu;
          result_.memory_growth = resident_bytes() - memory;
      }} {}

std::optional<clock::time_point> measurement::next_cycle(std::size_t caller) {
    const auto place = static_cast<double>((started_[caller]++ * load_.all_callers()) + caller);
    const clock::time_point due =
        load_.rate == 0 ? clock::now() : after(start_, interval{place / load_.rate});
    return due < until_ ? std::optional{due} : std::nullopt;
}

std::string measurement::next_name() {
    if (load_.names == 1)
        return names_;
    if (load_.names == 0)
        return names_ + std::to_string(last_name_.fetch_add(1, std::memory_order_relaxed));
    thread_local std::minstd_rand random{std::random_device{}()};
    return names_ + std::to_string(random() % load_.names);
}

/// A wait that the round's end cuts short still counts, or starving a caller would look fast.
void measurement::acquired(std::size_t caller, clock::time_point due, clock::time_point granted) {
    if (granted < from_)
        return;
    result_.latencies.add(granted - due);
    result_.cycles[caller] += granted < until_ ? 1U : 0U;
}

round_result measurement::finish() {
    meter_.join();
    return std::move(result_);
}

} // namespace redlock::bench
