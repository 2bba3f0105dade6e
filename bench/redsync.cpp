#include "subjects.hpp"

#include "support/process.hpp"

#include <spdlog/fmt/fmt.h>

#include <sstream>
#include <stdexcept>

namespace redlock::bench {

figures run_redsync(const std::filesystem::path& driver, const support::words& set_up,
                    const support::redis_cluster& nodes, const workload& load) {
    support::words command{driver, fmt::format("-callers={}", load.callers),
                           fmt::format("-warm-up={}ms", load.warm_up.count()),
                           fmt::format("-length={}ms", load.length.count())};
    for (const support::words& more : {set_up, nodes.addresses()})
        command.insert(command.end(), more.begin(), more.end());

    support::process child{command, support::process::output::captured};
    std::istringstream line{child.read_line().value_or("")};
    figures result;
    line >> result.p50_us >> result.p99_us >> result.per_second >> result.cpu_us;
    if (child.wait() != 0 || !line)
        throw std::runtime_error{"the redsync driver failed"};
    return result;
}

std::vector<support::words> redsync_set_ups() {
    std::vector<support::words> all;
    for (const support::words& driver :
         {support::words{}, {"-rueidis"}, {"-rueidis", "-always-pipeline"}}) {
        for (const support::words& tuning :
             {support::words{}, {"-fail-fast"}, {"-threads=1"}, {"-fail-fast", "-threads=1"}}) {
            support::words& set_up = all.emplace_back(driver);
            set_up.insert(set_up.end(), tuning.begin(), tuning.end());
        }
    }
    return all;
}

} // namespace redlock::bench
