#include "subjects.hpp"

#include <spdlog/fmt/fmt.h>

#include <sstream>
#include <stdexcept>

namespace redlock::bench {

round_result run_redsync(const std::filesystem::path& driver, const support::words& set_up,
                         const testbed& bed, const workload& load) {
    support::words command{driver,
                           fmt::format("-clients={}", load.clients),
                           fmt::format("-callers={}", load.callers),
                           fmt::format("-cluster={}", bed.is_cluster()),
                           fmt::format("-names={}", load.names),
                           fmt::format("-name-size={}", load.name_size),
                           fmt::format("-hold={:f}s", load.hold.count()),
                           fmt::format("-rest={:f}s", load.rest.count()),
                           fmt::format("-warm-up={:f}s", load.warm_up.count()),
                           fmt::format("-length={:f}s", load.length.count())};
    for (const support::words& more : {set_up, bed.options.nodes})
        command.insert(command.end(), more.begin(), more.end());

    support::process child{command, support::process::output::captured};
    child.read_line();
    bed.begin_round();
    round_result result{.cpu = interval{std::stod(child.read_line().value_or("0"))}};
    bed.end_round();
    result.length = load.length;
    while (const auto line = child.read_line()) {
        std::istringstream numbers{*line};
        numbers >> result.cycles.emplace_back();
        for (std::int64_t latency = 0; numbers >> latency;)
            result.latencies.add(std::chrono::nanoseconds{latency});
    }
    if (child.wait() != 0)
        throw std::runtime_error{"the redsync driver failed"};
    return result;
}

std::vector<support::words> redsync_set_ups(const workload& load) {
    using support::words;
    std::vector<words> drivers{{}, {"-rueidis"}, {"-rueidis", "-always-pipeline"}};
    std::vector<words> tunings{{}, {"-fail-fast"}, {"-threads=1"}, {"-fail-fast", "-threads=1"}};
    if (load.names != 0 && load.all_callers() > 1) {
        drivers = {{}, {"-fail-fast"}};
        if (load.callers > 1)
            drivers = {{"-fail-fast"},
                       {"-local-mutex"},
                       {"-local-mutex", "-fail-fast"},
                       {"-local-mutex", "-fail-fast", "-rueidis"}};
        tunings.clear();
        for (const char* delay : {"100us", "1ms", "3ms", "10ms", "30ms", "100ms"})
            tunings.push_back({fmt::format("-retry-delay={}", delay)});
    }
    std::vector<words> all;
    for (const words& driver : drivers) {
        for (const words& tuning : tunings) {
            words& set_up = all.emplace_back(driver);
            set_up.insert(set_up.end(), tuning.begin(), tuning.end());
        }
    }
    return all;
}

} // namespace redlock::bench
