#include "subjects.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iostream>

namespace redlock::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t node_count = 5;

struct scenario {
    std::string_view name;
    workload load;

    /// Many short rounds, because a machine's speed wanders from second to second.
    std::size_t rounds;

    /// What `redsync-tuned` is tuned for. Lower is better.
    double (*cost)(const figures&);
};

constexpr std::array scenarios{
    scenario{"solo", {1, 25ms, 75ms}, 41, [](const figures& each) { return each.p50_us; }},
    scenario{"load", {256, 100ms, 200ms}, 13, [](const figures& each) { return -each.per_second; }},
};

struct subject {
    std::string name;
    std::function<figures(const workload&)> run;
    std::vector<figures> rounds{};
};

/// Gives each subject one more round, in an order that shifts so that none always follows another.
void run_round(std::vector<subject>& subjects, const workload& load, std::size_t shift) {
    for (std::size_t turn = 0; turn != subjects.size(); ++turn) {
        const std::size_t place = (turn + shift) % subjects.size();
        subject& next = subjects[shift % 2 == 0 ? place : subjects.size() - 1 - place];
        next.rounds.push_back(next.run(load));
    }
}

subject redsync_subject(const std::filesystem::path& driver, const support::words& set_up,
                        const support::redis_cluster& nodes) {
    return {fmt::format("{}", fmt::join(set_up, " ")),
            [&nodes, driver, set_up](const workload& load) {
                return run_redsync(driver, set_up, nodes, load);
            }};
}

/// A heat among all set-ups, then a final among the best, so that one noisy round does not decide.
subject tune_redsync(const std::filesystem::path& driver, const scenario& chosen,
                     const support::redis_cluster& nodes) {
    constexpr std::size_t finalists = 3;
    std::vector<subject> field;
    for (const support::words& set_up : redsync_set_ups())
        field.push_back(redsync_subject(driver, set_up, nodes));
    for (std::size_t round = 0; round != chosen.rounds / 2; ++round) {
        run_round(field, chosen.load, round);
        std::ranges::sort(field, {},
                          [&](const subject& each) { return chosen.cost(median(each.rounds)); });
        field.resize(finalists);
    }
    fmt::print(stderr, "{}: redsync-tuned is redsync with [{}]\n", chosen.name, field.front().name);
    return {"redsync-tuned", field.front().run};
}

std::vector<subject> measure(const scenario& chosen, const std::filesystem::path& driver,
                             const support::redis_cluster& nodes) {
    std::vector<subject> subjects{
        {"redlock", [&](const workload& load) { return run_library(nodes, load); }},
        {"floor", [&](const workload& load) { return run_floor(nodes, load); }}};
    if (!driver.empty()) {
        subjects.push_back({"redsync", redsync_subject(driver, {}, nodes).run});
        subjects.push_back(tune_redsync(driver, chosen, nodes));
    }
    fmt::print(stderr, "{}: measuring {} rounds of each subject\n", chosen.name, chosen.rounds);
    for (std::size_t round = 0; round != chosen.rounds; ++round)
        run_round(subjects, chosen.load, round);
    return subjects;
}

void print_json(const scenario& chosen, const std::vector<subject>& subjects) {
    const auto rounded = [](double value) { return std::round(value * 100) / 100; };
    for (const subject& each : subjects) {
        const figures result = median(each.rounds);
        std::cout << nlohmann::ordered_json{{"scenario", chosen.name},
                                            {"subject", each.name},
                                            {"p50_us", rounded(result.p50_us)},
                                            {"p99_us", rounded(result.p99_us)},
                                            {"per_second", rounded(result.per_second)},
                                            {"cpu_us", rounded(result.cpu_us)}}
                  << '\n';
    }
}

void print_table(const scenario& chosen, const std::vector<subject>& subjects) {
    std::cout << fmt::format("\n{:<14}{:>17}{:>10}{:>18}{:>17}\n", chosen.name, "p50 µs", "p99 µs",
                             "cycles/s", "CPU µs/cycle");
    const figures ours = median(subjects.front().rounds);
    for (const subject& each : subjects) {
        const figures result = median(each.rounds);
        std::cout << fmt::format(
            "{:<14}{:>9.1f} {:>6.2f}×{:>10.1f}{:>10.0f} {:>6.3f}×{:>9.2f} {:>6.2f}×\n", each.name,
            result.p50_us, result.p50_us / ours.p50_us, result.p99_us, result.per_second,
            result.per_second / ours.per_second, result.cpu_us, result.cpu_us / ours.cpu_us);
    }
    std::cout << '\n';
}

int run(int argc, char** argv) {
    bool json = false;
    std::string only;
    std::filesystem::path driver;
    std::vector<std::string> names;
    names.reserve(scenarios.size());
    for (const scenario& each : scenarios)
        names.emplace_back(each.name);

    CLI::App options{"Measures lock acquisition on five throwaway local Redis servers."};
    options.add_flag("--json", json, "Print one JSON object per scenario and subject");
    options.add_option("--scenario", only, "Run only this scenario")
        ->transform(CLI::IsMember{names, CLI::ignore_case});
    options.add_option("--redsync", driver, "The Go driver, to compare with redsync")
        ->check(CLI::ExistingFile);
    CLI11_PARSE(options, argc, argv);

    spdlog::set_level(spdlog::level::err); // New nodes are bound to be logged as recovering.
    if (driver.empty())
        fmt::print(stderr, "No --redsync driver: skipping redsync and redsync-tuned.\n");
    const support::redis_cluster nodes{node_count};
    fmt::print(stderr, "Started {} nodes. The restart guard lets them vote in 11 s.\n", node_count);
    for (const scenario& each : scenarios) {
        if (only.empty() || only == each.name)
            (json ? print_json : print_table)(each, measure(each, driver, nodes));
        std::cout.flush();
    }
    return 0;
}

} // namespace
} // namespace redlock::bench

int main(int argc, char** argv) {
    try {
        return redlock::bench::run(argc, argv);
    } catch (const std::exception& failure) {
        std::cerr << "redlock-bench: " << failure.what() << '\n';
        return 1;
    }
}
