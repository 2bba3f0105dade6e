#include "subjects.hpp"

#include "wire/keys.hpp"

namespace redlock::bench {

interval run_failover(const testbed& bed) {
    blocking_client locks{bed.options};
    locks.wait_ready();
    const lease before = locks.acquire("bench");
    bed.fail_over(wire::hash_slot_of(wire::partition_of("bench")));
    const clock::time_point completed = clock::now();
    const lease after = locks.acquire("bench");
    return clock::now() - completed;
}

} // namespace redlock::bench
