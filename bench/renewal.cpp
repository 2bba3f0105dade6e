#include "subjects.hpp"

#include <algorithm>
#include <latch>

namespace redlock::bench {
namespace {

void acquire_in_batches(client& locks, std::vector<lease>& leases, measurement& names) {
    constexpr std::size_t at_once = 256;
    for (std::size_t first = 0; first < leases.size(); first += at_once) {
        const std::size_t end = std::min(first + at_once, leases.size());
        const auto done = std::make_shared<std::latch>(end - first);
        for (std::size_t place = first; place != end; ++place) {
            locks.async_acquire(names.next_name(), [&leases, done, place](error_code, lease won) {
                leases[place] = std::move(won);
                done->count_down();
            });
        }
        done->wait();
    }
}

} // namespace

renewal_figures run_renewal(const testbed& bed, const workload& load, bool blocking) {
    blocking_client locks{bed.options};
    await_votes(locks.async(), [] { std::this_thread::sleep_for(std::chrono::milliseconds{1}); });
    measurement names{{.name_size = load.name_size}};

    const double empty = heap_bytes();
    std::vector<lease> leases(load.all_callers());
    if (blocking)
        std::ranges::generate(leases, [&] { return locks.acquire(names.next_name()); });
    else
        acquire_in_batches(locks.async(), leases, names);

    const interval cpu = process_cpu();
    const clock::time_point start = clock::now();
    double most = heap_bytes();
    for (; clock::now() - start < load.length;
         std::this_thread::sleep_for(std::chrono::milliseconds{250}))
        most = std::max(most, heap_bytes());
    const double cores = (process_cpu() - cpu) / (clock::now() - start);
    return {leases.size(),
            leases.size() - static_cast<std::size_t>(std::ranges::count_if(leases, &lease::valid)),
            (most - empty) / static_cast<double>(leases.size()), cores};
}

} // namespace redlock::bench
