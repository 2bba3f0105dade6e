#include "subjects.hpp"

#include "wire/keys.hpp"

namespace redlock::bench {

interval run_failover(const testbed& bed) {
    blocking_client locks{bed.options};
    locks.wait_ready();
    lease before = locks.acquire("bench");
    bed.fail_over(wire::hash_slot_of(wire::partition_of("bench")));
    const clock::time_point completed = clock::now();
    while (before.valid())
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    before.release();
    const lease after = locks.acquire("bench");
    return clock::now() - completed;
}

} // namespace redlock::bench
