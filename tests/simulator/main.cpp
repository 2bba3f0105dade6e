#include "checker/checker.hpp"
#include "simulator/simulation.hpp"

#include <CLI/CLI.hpp>
#include <spdlog/fmt/fmt.h>

#include <chrono>
#include <functional>
#include <iostream>
#include <map>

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

int run(int argc, char** argv) {
    std::uint64_t first = 1;
    std::uint64_t count = 1;
    double minutes = 0;
    std::size_t most_failures = 10;
    bool verbose = false;
    bool failovers = false;
    bool jobs = false;
    CLI::App options{"Runs the lock engine through seeded faults on a virtual clock."};
    options.add_option("--seed", first, "The first seed")->check(CLI::NonNegativeNumber);
    auto* by_count =
        options.add_option("--count", count, "How many seeds")->check(CLI::PositiveNumber);
    options.add_option("--minutes", minutes, "Go on for this long")
        ->check(CLI::Range(0.0, 1e6))
        ->excludes(by_count);
    options.add_option("--stop-after", most_failures, "Stop at this many failed seeds")
        ->check(CLI::PositiveNumber);
    options.add_flag("--failovers", failovers,
                     "Use a master with replicas, Sentinels or a cluster");
    options.add_flag("--jobs", jobs, "Run a scheduled job instead of workers")
        ->excludes("--failovers");
    options.add_flag("--history", verbose, "Print every lease and fault");
    CLI11_PARSE(options, argc, argv);

    std::function<checker::history(std::uint64_t)> run_seed = [&](std::uint64_t seed) {
        return failovers ? simulate_failovers(seed) : simulate(seed);
    };
    std::string mode = failovers ? " --failovers" : "";
    if (jobs) {
        run_seed = simulate_job;
        mode = " --jobs";
    }
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] { return seconds(std::chrono::steady_clock::now() - start); };
    std::size_t seeds = 0;
    std::size_t failures = 0;
    std::size_t leases = 0;
    std::size_t due_ticks = 0;
    std::size_t faults = 0;
    for (; (seeds < count || elapsed() < 60 * minutes) && failures != most_failures; ++seeds) {
        const checker::history record = run_seed(first + seeds);
        leases += record.tenures.size() + record.runs.size();
        due_ticks += record.due_ticks.size();
        faults += record.faults.size();
        if (verbose)
            print_history(record);
        const checker::findings found = checker::check(record);
        if (!found.violations.empty()) {
            ++failures;
            std::cout << fmt::format("{}\n  To replay: ./dev simulate --seed {}{} --history\n",
                                     found.violations.front().text, first + seeds, mode)
                      << std::flush;
        }
    }
    fmt::print("{} seeds from {}: {} leases, {} faults, {} failed seeds, in {:.0f} s\n", seeds,
               first, leases, faults, failures, elapsed());
    if (jobs)
        fmt::print("{} ticks had to run\n", due_ticks);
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
