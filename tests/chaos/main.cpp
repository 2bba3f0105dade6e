#include "chaos/scenarios.hpp"
#include "chaos/servers.hpp"
#include "chaos/stage.hpp"
#include "chaos/timeline.hpp"
#include "checker/checker.hpp"

#include <CLI/CLI.hpp>
#include <boost/crc.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <random>
#include <ranges>

namespace redlock::chaos {
namespace {

using namespace std::chrono_literals;
using checker::seconds;

struct choices {
    std::vector<std::string> scenarios;
    std::uint32_t seed = std::random_device{}();
    bool quick = false;
    std::string compose_project;
    std::filesystem::path output = "build/chaos";
};

struct result {
    bool passed;
    std::string table_row;
};

/// A scenario's schedule depends only on the seed and its name, so that it can be repeated alone.
std::uint64_t seed_for(const scenario& chosen, std::uint32_t seed) {
    boost::crc_32_type checksum;
    checksum.process_bytes(chosen.name.data(), chosen.name.size());
    return (std::uint64_t{seed} << 32U) | checksum.checksum();
}

bool as_expected(const scenario& chosen, const checker::findings& found) {
    using enum checker::rule;
    if (!chosen.must_find_two_holders)
        return found.violations.empty();
    return found.count(one_holder) != 0 && found.count(progress) + found.count(conduct) == 0;
}

result perform(const scenario& chosen, servers& all, const choices& given) {
    const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    stage on{all,
             {programs / "redlock-chaos-worker", seed_for(chosen, given.seed), 1s, given.quick}};
    chosen.play(on);
    const checker::history run = on.finish();
    const checker::findings found = checker::check(run);
    const bool passed = as_expected(chosen, found);

    const std::string summary = fmt::format("{} (leases: {}, violations: {})", chosen.name,
                                            run.tenures.size(), found.violations.size());
    std::ofstream picture{given.output / (chosen.name + ".svg")};
    if (!(picture << draw_timeline(summary, run, found)))
        throw std::runtime_error{"cannot write to " + given.output.string()};

    std::cout << fmt::format("{} in {:.0f} s\n", passed ? "passed" : "FAILED", seconds(run.length));
    for (const checker::violation& each : found.violations | std::views::take(10))
        std::cout << "    " << each.text << '\n';
    if (chosen.must_find_two_holders)
        std::cout << "    This scenario turns a guard off, and must find two holders.\n";
    return {passed, fmt::format("{:<19}{:>12}{:>8}{:>12}{:>16}{:>14.2f} s  {}\n", chosen.name,
                                run.tenures.size(), run.faults.size(), found.violations.size(),
                                found.refused_writes.size(), seconds(found.longest_outage),
                                passed ? "ok" : "FAILED")};
}

void print_repeat_command(const std::string& name, const choices& given) {
    std::cout << fmt::format("To repeat: ./dev chaos{}{} --scenario {} --seed {}\n",
                             given.compose_project.empty() ? " --local" : "",
                             given.quick ? " --quick" : "", name, given.seed);
}

int perform_all(const choices& given) {
    std::filesystem::create_directories(given.output);
    servers all;
    for (std::size_t number = 1; number <= server_count; ++number)
        all.push_back(given.compose_project.empty()
                          ? local_server()
                          : compose_server(given.compose_project, number));

    std::cout << fmt::format("Seed {}, on {}.\n", given.seed,
                             given.compose_project.empty() ? "local processes" : "containers");
    std::string table =
        fmt::format("\n{:<19}{:>12}{:>8}{:>12}{:>16}{:>16}\n", "scenario", "acquisitions", "faults",
                    "violations", "writes refused", "longest outage");
    std::vector<std::string> failed;
    for (std::size_t place = 0; const std::string& name : given.scenarios) {
        std::cout << fmt::format("[{}/{}] {} ... ", ++place, given.scenarios.size(), name)
                  << std::flush;
        try {
            const result outcome =
                perform(*std::ranges::find(scenarios(), name, &scenario::name), all, given);
            table += outcome.table_row;
            if (!outcome.passed)
                failed.push_back(name);
        } catch (const std::exception& failure) {
            std::cout << "could not be played: " << failure.what() << '\n';
            failed.push_back(name);
            break; // The servers are in no known state.
        }
    }
    std::cout << table << "\nTimelines are in " << given.output.string() << ".\n";
    for (const std::string& name : failed)
        print_repeat_command(name, given);
    return failed.empty() ? 0 : 1;
}

int run(int argc, char** argv) {
    choices given;
    for (const scenario& each : scenarios())
        given.scenarios.push_back(each.name);

    CLI::App options{"Runs real workers against real Redis servers through seeded faults, and "
                     "checks their history."};
    options.add_option("--scenario", given.scenarios, "Run only these")
        ->delimiter(',')
        ->transform(CLI::IsMember{std::vector{given.scenarios}, CLI::ignore_case});
    options.add_option("--seed", given.seed, "Repeat the schedule of an earlier run");
    options.add_flag("--quick", given.quick, "One fault for each scenario");
    options.add_option("--output", given.output, "The folder for the timelines");
    auto* local = options.add_flag("--local")->description("Use local processes as servers");
    options
        .add_option("--compose", given.compose_project,
                    "Use the containers of this compose project")
        ->excludes(local);
    CLI11_PARSE(options, argc, argv);

    std::signal(SIGPIPE, SIG_IGN); // hiredis writes to sockets that a fault may have closed.
    return perform_all(given);
}

} // namespace
} // namespace redlock::chaos

int main(int argc, char** argv) try {
    return redlock::chaos::run(argc, argv);
} catch (const std::exception& failure) {
    std::cerr << "redlock-chaos: " << failure.what() << '\n';
    return 1;
}
