// What ten times the work costs, for each shape of it.

#include "crowd.hpp"
#include "subjects.hpp"

#include <malloc.h>

#include <map>

namespace redlock::bench {
namespace {

using namespace std::chrono_literals;

/// All its calls are made at once, and wait or hold for a while. Then all are let through.
struct growth_shape {
    std::size_t smaller_size;
    crowd::shape calls{};

    /// Whether another client has the locks at first. If not, the calls keep what they get.
    bool is_blocked = true;
};

const std::map<std::string, growth_shape>& growth_shapes() {
    static const std::map<std::string, growth_shape> all{
        {"leases", {10'000, {}, false}},
        {"lingering", {10'000, {.options = {.linger = 1s}}, false}},
        {"several-names", {2000, {.names_per_call = 4}, false}},
        {"jobs", {100, {.has_jobs = true}, false}},
        {"pool", {1000, {.options = {.slots = 100}, .has_one_name = true}, false}},
        {"waiters", {10'000}},
        {"turns", {10'000, {.has_one_name = true}}},
        {"owners", {10'000, {.has_one_name = true, .has_owners = true}}},
        {"readers", {10'000, {.options = {.shared = true}, .has_one_name = true}}},
        {"slots", {500, {.options = {.slots = 100}, .has_one_name = true}}},
        {"many-slots", {2500, {.options = {.slots = 1024}, .has_one_name = true}}}};
    return all;
}

growth_cost measure_growth(const testbed& bed, const growth_shape& shape, std::size_t size) {
    blocking_client locks{bed.options};
    blocking_client rival{bed.options};
    for (blocking_client* each : {&locks, &rival})
        await_votes(each->async(), [] { std::this_thread::sleep_for(1ms); });
    const std::string prefix = measurement{workload{}}.next_name() + ':';

    crowd bystanders{locks.async(), {.options = {.ttl = 3s}}, prefix + "bystander", 100};
    const std::optional<std::size_t> slots = shape.calls.options.slots;
    const crowd::shape blocker{{.slots = slots}, shape.calls.has_one_name};
    const std::size_t blockers = blocker.has_one_name ? slots.value_or(1) : size;
    crowd holders{rival.async(), blocker, prefix, shape.is_blocked ? blockers : 0};
    bystanders.await_all();
    holders.await_all();

    ::malloc_trim(0); // Or only the larger size would pay for fresh pages.
    const interval own_cpu = process_cpu();
    const interval nodes_cpu = bed.cpu_of_nodes();
    const double empty = heap_bytes();
    crowd callers{locks.async(), shape.calls, prefix, size};
    std::this_thread::sleep_for(4s);
    const double bytes = heap_bytes() - empty;
    std::size_t failures = holders.let_go();
    callers.let_go();
    callers.await_all();
    failures += callers.let_go();
    for (blocking_client* each : {&locks, &rival})
        static_cast<void>(each->inspect(prefix)); // Its reply comes after those to the releases.
    return {size, process_cpu() - own_cpu, bed.cpu_of_nodes() - nodes_cpu, bytes,
            failures + bystanders.let_go()};
}

} // namespace

void run_growth(const testbed& bed, const std::function<void(const growth_figures&)>& report) {
    for (const auto& [name, shape] : growth_shapes()) {
        report({name, measure_growth(bed, shape, shape.smaller_size),
                measure_growth(bed, shape, 10 * shape.smaller_size)});
    }
}

} // namespace redlock::bench
