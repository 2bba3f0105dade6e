#include "cli/job_views.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::cli {
namespace {

std::string ending_of(const past_run& run) {
    if (run.state == run_state::unfinished)
        return "claimed, not finished";
    return fmt::format("{}{}", to_string(run.state),
                       run.detail.empty() ? "" : fmt::format(" {:?}", run.detail));
}

} // namespace

std::string summary_of(const past_run& run) {
    return fmt::format("tick {}, {}; started {} ago by {}", as_text(run.tick), ending_of(run),
                       as_seconds(age_of(run.started_at)), to_string(run.runner));
}

json as_json(const past_run& run) {
    return {{"tick", as_text(run.tick)},
            {"state", to_string(run.state)},
            {"detail", run.detail},
            {"started_at", as_text(run.started_at)},
            {"age_ms", age_of(run.started_at).count()},
            {"duration_ms", run.duration ? json(run.duration->count()) : json{}},
            {"runner", as_json(run.runner)}};
}

std::string runs_as_text(std::span<const past_run> runs) {
    std::vector<row> rows{{"TICK", "STARTED", "TOOK", "ENDED", "BY"}};
    for (const past_run& run : runs) {
        rows.push_back({as_text(run.tick), as_text(run.started_at),
                        run.duration ? as_seconds(*run.duration) : "-", ending_of(run),
                        to_string(run.runner)});
    }
    return as_table(rows);
}

std::string runs_as_json(std::span<const past_run> runs) {
    json all = json::array();
    for (const past_run& run : runs)
        all.push_back(as_json(run));
    return dump(all);
}

} // namespace redlock::cli
