#include "checker/checker.hpp"
#include "simulator/simulation.hpp"

#include <CLI/CLI.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <vector>

namespace redlock::sim {
namespace {

using checker::seconds;

void print_history(const checker::history& run) {
    std::multimap<checker::time, std::string> lines;
    for (const checker::fault& each : run.faults)
        lines.emplace(each.from, fmt::format("{:.6f}  fault: {}", seconds(each.until), each.what));
    for (const checker::tenure& each : run.tenures) {
        lines.emplace(each.from, fmt::format("{:.6f}  {} holds {}, fence {}", seconds(each.until),
                                             each.worker, each.name, each.fence));
    }
    for (const checker::job_run& each : run.runs)
        lines.emplace(each.at, fmt::format("its end: {} runs tick {}", each.worker, each.tick));
    for (const auto& [from, text] : lines)
        fmt::print("{:.6f} to {}\n", seconds(from), text);
}

struct totals {
    std::size_t runs = 0;
    std::size_t leases = 0;
    std::size_t faults = 0;
    std::size_t failures = 0;
    std::chrono::steady_clock::duration took{};
};

/// Returns whether the run was clean.
bool run_seed(const scenario& chosen, std::uint64_t seed, bool verbose, totals& sum) {
    const auto start = std::chrono::steady_clock::now();
    const checker::history record = chosen.simulate(seed);
    const checker::findings found = checker::check(record);
    sum.took += std::chrono::steady_clock::now() - start;
    ++sum.runs;
    sum.leases += record.tenures.size() + record.runs.size();
    sum.faults += record.faults.size();
    if (verbose)
        print_history(record);
    if (found.violations.empty())
        return true;
    ++sum.failures;
    std::cout << fmt::format("{}\n  To replay: ./dev simulate --scenario {} --seed {} --history\n",
                             found.violations.front().text, chosen.name, seed)
              << std::flush;
    return false;
}

int run(int argc, char** argv) {
    std::uint64_t first = 1;
    std::uint64_t count = 1;
    double minutes = 0;
    std::size_t most_failures = 10;
    bool verbose = false;
    std::vector<std::string> names;
    for (const scenario& each : scenarios())
        names.emplace_back(each.name);
    CLI::App options{"Runs the lock engine through seeded faults on a virtual clock."};
    options.add_option("--seed", first, "The first seed")->check(CLI::NonNegativeNumber);
    auto* by_count = options.add_option("--count", count, "How many seeds of each scenario")
                         ->check(CLI::PositiveNumber);
    options.add_option("--minutes", minutes, "Go on for this long")
        ->check(CLI::Range(0.0, 1e6))
        ->excludes(by_count);
    options.add_option("--stop-after", most_failures, "Stop at this many failed seeds")
        ->check(CLI::PositiveNumber);
    options.add_option("--scenario", names, "Only these")
        ->delimiter(',')
        ->check(CLI::IsMember(std::vector{names}));
    options.add_flag("--history", verbose, "Print every lease and fault");
    CLI11_PARSE(options, argc, argv);

    std::map<const scenario*, totals> sums;
    int shares = 0;
    for (const scenario& each : scenarios()) {
        if (std::ranges::count(names, each.name) != 0) {
            sums[&each] = {};
            shares += each.share;
        }
    }
    const auto progress = [&](const auto& each) {
        return minutes != 0
                   ? seconds(each.second.took) * shares / (60 * minutes * each.first->share)
                   : static_cast<double>(each.second.runs) / static_cast<double>(count);
    };
    std::size_t failures = 0;
    while (failures != most_failures) {
        auto& next = *std::ranges::min_element(sums, {}, progress);
        if (progress(next) >= 1)
            break;
        failures += run_seed(*next.first, first + next.second.runs, verbose, next.second) ? 0U : 1U;
    }
    for (const auto& [each, sum] : sums) {
        fmt::print("{:<12}{:>7} runs,{:>9} leases,{:>8} faults,{:>3} failed, in {:.1f} s\n",
                   each->name, sum.runs, sum.leases, sum.faults, sum.failures, seconds(sum.took));
    }
    return failures == 0 ? 0 : 1;
}

} // namespace
} // namespace redlock::sim

int main(int argc, char** argv) try {
    return redlock::sim::run(argc, argv);
} catch (const std::exception& failure) {
    std::cerr << "redlock-simulator: " << failure.what() << '\n';
    return 1;
}
