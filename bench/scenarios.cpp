#include "scenarios.hpp"

#include "subjects.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>

#include <unistd.h>

namespace redlock::bench {
namespace {

using namespace std::chrono_literals;
using support::words;
using runner = std::function<round_result(const workload&)>;

struct subject {
    std::string name;
    runner run;
    std::vector<round_result> rounds{};
};

/// Also counts what each shard does meanwhile.
runner counting_shards(runner run, const testbed& bed) {
    return [run = std::move(run), &bed](const workload& load) {
        const std::vector<double> before = bed.work_of_shards();
        round_result result = run(load);
        std::ranges::transform(bed.work_of_shards(), before,
                               std::back_inserter(result.work_of_shards), std::minus{});
        return result;
    };
}

/// The library, or the floor, on other nodes than the scenario's. Null for any other subject.
runner on_own_nodes(const std::string& name, const testbed& usual) {
    using enum support::deployment::kind;
    static const std::map<std::string, support::deployment::kind> kinds{
        {"on-replicas", replicas},
        {"on-sentinel", sentinel},
        {"on-cluster", cluster},
        {"floor-on-replicas", replicas}};
    std::shared_ptr<testbed> bed;
    if (kinds.contains(name)) {
        bed = std::make_shared<testbed>(kinds.at(name), usual.options.restart_guard);
    } else if (name.ends_with("on-one-node")) {
        bed = std::make_shared<testbed>(usual.options);
        bed->options.nodes.resize(1);
        bed->ports = usual.ports;
        bed->ports.resize(std::min<std::size_t>(usual.ports.size(), 1));
    } else {
        return nullptr;
    }
    if (name.starts_with("floor"))
        return [bed](const workload& load) { return run_floor(*bed, load); };
    return [bed](const workload& load) { return run_async(*bed, load); };
}

/// Gives each subject one more round, in an order that shifts so that none always follows another.
void run_round(std::vector<subject>& subjects, const workload& load, std::size_t shift) {
    for (std::size_t turn = 0; turn != subjects.size(); ++turn) {
        const std::size_t place = (turn + shift) % subjects.size();
        subject& next = subjects[shift % 2 == 0 ? place : subjects.size() - 1 - place];
        next.rounds.push_back(next.run(load));
    }
}

runner redsync_with(const std::filesystem::path& driver, const words& set_up, const testbed& bed) {
    return [&bed, driver, set_up](const workload& load) {
        return run_redsync(driver, set_up, bed, load);
    };
}

/// A heat among all set-ups, then a final among the best, so that one noisy round does not decide.
runner tune_redsync(const std::filesystem::path& driver, const scenario& chosen,
                    const testbed& bed) {
    constexpr std::size_t finalists = 3;
    const auto cost = [&](const subject& each) {
        const figures so_far{each.rounds};
        return chosen.load.all_callers() == 1 ? so_far.latencies.percentile_us(50)
                                              : -so_far.per_second;
    };
    fmt::print(stderr, "{}: tuning redsync\n", chosen.name);
    std::vector<subject> field;
    for (const words& set_up : redsync_set_ups(chosen.load))
        field.push_back(
            {fmt::format("{}", fmt::join(set_up, " ")), redsync_with(driver, set_up, bed)});
    for (std::size_t round = 0; round <= chosen.rounds / 2; ++round) {
        run_round(field, chosen.load, round);
        std::ranges::sort(field, {}, cost);
        field.resize(finalists);
    }
    fmt::print(stderr, "{}: redsync-tuned is redsync with [{}]\n", chosen.name, field.front().name);
    return field.front().run;
}

runner program(words command) {
    return
        [command = std::move(command)](const workload& load) { return run_program(command, load); };
}

/// Null if the subject cannot take part.
runner runner_for(const std::string& name, const scenario& chosen, const testbed& bed,
                  const std::filesystem::path& driver) {
    if (runner elsewhere = on_own_nodes(name, bed))
        return elsewhere;
    const workload& load = chosen.load;
    const bool is_plain = load.shape == shape::plain && load.rate == 0;
    if (name == "redlock-blocking" || (name == "redlock-mutex" && is_plain)) {
        return [&bed, name](const workload& each) {
            return run_blocking(bed, each, name == "redlock-mutex");
        };
    }
    static const std::map<std::string, async_style> styles{
        {"redlock", {}},
        {"redlock-fenced", {.fence = true}},
        {"redlock-callbacks", {.callbacks = true}},
        {"redlock-4-threads", {.threads = 4}}};
    if (const auto style = styles.find(name); style != styles.end()) {
        if (style->second.callbacks && (!is_plain || load.hold + load.rest != 0s))
            return nullptr;
        return [&bed, style](const workload& each) { return run_async(bed, each, style->second); };
    }
    if (bed.ports.empty() || !is_plain)
        return nullptr;
    if (name == "floor") {
        const bool can = load.names == 0 && load.clients == 1 && load.hold + load.rest == 0s &&
                         !chosen.between.freezes_last_node && !bed.is_cluster();
        return can ? runner{[&bed](const workload& each) { return run_floor(bed, each); }}
                   : nullptr;
    }
    if (name == "true")
        return program({"true"});
    if (name == "redlock-run") {
        const auto command =
            std::filesystem::read_symlink("/proc/self/exe").replace_filename("redlock");
        client_options guarded = bed.options;
        guarded.restart_guard = true;
        blocking_client{guarded}.wait_ready();
        return program({command, "run", "-n",
                        fmt::format("--nodes={}", fmt::join(bed.options.nodes, ",")), "bench", "--",
                        "true"});
    }
    if (driver.empty())
        return nullptr;
    return name == "redsync" ? redsync_with(driver, {}, bed) : tune_redsync(driver, chosen, bed);
}

} // namespace

const std::vector<std::string>& subject_names() {
    static const words all{
        "redlock",           "redlock-blocking", "redlock-fenced", "redlock-4-threads",
        "redlock-callbacks", "redlock-mutex",    "floor",          "redsync",
        "redsync-tuned",     "redlock-run",      "true",           "on-one-node",
        "on-replicas",       "on-sentinel",      "on-cluster",     "floor-on-one-node",
        "floor-on-replicas"};
    return all;
}

const std::vector<scenario>& scenarios() {
    const auto usual_and = [](words more) {
        more.insert(more.begin(), {"redlock", "redlock-blocking"});
        more.insert(more.end(), {"floor", "redsync", "redsync-tuned"});
        return more;
    };
    const words every_interface =
        usual_and({"redlock-fenced", "redlock-callbacks", "redlock-mutex"});
    const workload remote{.warm_up = 20ms, .length = 300ms};
    static const std::vector<scenario> all{
        {"solo", {.warm_up = 25ms, .length = 75ms}, 41, usual_and({"redlock-fenced"}), {}, true},
        {"load",
         {.callers = 256, .warm_up = 100ms, .length = 200ms},
         13,
         usual_and({"redlock-fenced", "redlock-4-threads"}),
         {},
         true},
        {"load-64",
         {.callers = 64, .warm_up = 100ms, .length = 200ms},
         13,
         usual_and({"redlock-4-threads"}),
         {},
         true},
        {"contended",
         {.clients = 8, .names = 1, .hold = 1ms, .rest = 1ms, .warm_up = 200ms, .length = 1500ms},
         5,
         usual_and({"redlock-fenced"}),
         {.round_trip = 1ms},
         true},
        {"hot",
         {.clients = 4, .callers = 32, .names = 1, .warm_up = 200ms, .length = 1s},
         5,
         every_interface,
         {.round_trip = 1ms},
         true},
        {"many-names",
         {.clients = 4, .callers = 32, .names = 64, .warm_up = 200ms, .length = 1s},
         5,
         every_interface,
         {.round_trip = 1ms},
         true},
        {"sticky",
         {.names = 1, .linger = 1s, .warm_up = 50ms, .length = 200ms},
         7,
         every_interface,
         {.round_trip = 1ms},
         true},
        {"network", remote, 11, usual_and({}), {.round_trip = 1ms}},
        {"slow-node",
         remote,
         11,
         usual_and({}),
         {.round_trip = 1ms, .last_nodes_round_trip = 40ms}},
        {"frozen-node",
         {.warm_up = 25ms, .length = 1s},
         5,
         {"redlock", "redlock-blocking"},
         {.freezes_last_node = true}},
        {"set-ups",
         {.warm_up = 25ms, .length = 75ms},
         41,
         {"on-one-node", "on-replicas", "on-sentinel", "on-cluster", "floor-on-one-node",
          "floor-on-replicas"}},
        {"cluster",
         {.callers = 256, .warm_up = 100ms, .length = 200ms},
         13,
         usual_and({"redlock-fenced"}),
         {.is_cluster = true}},
        {"growth", {.length = 1s}, 1, {}},
        {"growth-cluster", {.length = 1s}, 1, {}, {.is_cluster = true}},
        {"overload", {.length = 1s}, 1, {}},
        {"failover", {.length = 1s}, 1, {"on-sentinel", "on-cluster"}},
        {"command", {.warm_up = 20ms, .length = 200ms}, 11, {"redlock-run", "true"}},
        {"renewal",
         {.callers = 100'000, .length = 60s},
         1,
         {"redlock", "redlock-blocking"},
         {},
         true}};
    return all;
}

std::vector<subject_figures> measure(const scenario& chosen, const testbed& bed,
                                     const std::filesystem::path& redsync_driver) {
    std::vector<subject> subjects;
    for (const std::string& name : chosen.subjects) {
        if (runner run = runner_for(name, chosen, bed, redsync_driver))
            subjects.push_back({name, counting_shards(std::move(run), bed)});
    }
    if (subjects.empty())
        throw std::runtime_error{"none of the subjects can run " + chosen.name +
                                 " with these options"};
    const char end = ::isatty(STDERR_FILENO) != 0 ? '\r' : '\n';
    for (std::size_t round = 0; round != chosen.rounds; ++round) {
        if (end == '\r' || round % 10 == 0)
            fmt::print(stderr, "{}: round {} of {}{}", chosen.name, round + 1, chosen.rounds, end);
        run_round(subjects, chosen.load, round);
    }
    std::vector<subject_figures> results;
    results.reserve(subjects.size());
    for (const subject& each : subjects)
        results.push_back({each.name, figures{each.rounds}});
    return results;
}

} // namespace redlock::bench
