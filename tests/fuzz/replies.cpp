// A libFuzzer target for everything between a socket's bytes and a call's outcome.

#include "fuzz/tampering.hpp"
#include "sim/world.hpp"

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

void require(bool condition, const char* what) {
    if (!condition)
        throw std::logic_error{what};
}

void play(const std::string& input) {
    // The other nodes are honest and both have the key "taken", so nothing that the first node
    // says may grant that lock. The first is needed for the lock "free".
    world all{3};
    for (const std::size_t honest : {1U, 2U})
        all.nodes[honest].redis().execute({"SET", "taken", "other", "NX", "PX", "600000"});
    all.nodes[2].redis().execute({"SET", "free", "other", "NX", "PX", "600000"});
    for (server& node : all.nodes)
        node.redis().execute({"SET", "soon", "other", "PX", "150"});
    client& tested = all.add_client({.max_ttl = 1s, .node_timeout = 50ms});
    tested.routes[0].latency = 100us;
    tested.routes[0].tamper = tampering(input);

    for (const bool fence : {false, true}) {
        const call held = all.await(tested.try_acquire("free", {.fence = fence}));
        const call seen = all.await(tested.submit(core::inspect_command{"free"}));
        require(seen->report->message().find('\n') == std::string::npos, "a report has two lines");
        require(!all.await(tested.try_acquire("taken", {.fence = fence}))->lease, "two holders");
        require(tested.remaining(held) < 1s, "a lease is longer than its ttl");
        all.await(tested.extend(held));
        all.await(tested.release(held));
    }
    require(!all.await(tested.acquire("taken", {.timeout = 60ms}))->lease, "two holders");
    const call waiting = tested.acquire("soon", {.timeout = 300ms});
    require(tested.remaining(all.await(waiting)) < 1s, "a lease is longer than its ttl");
    all.await(tested.submit(core::close_command{}));
    require(tested.pending_calls() == 0, "a call never completed");
}

} // namespace
} // namespace redlock::sim

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    redlock::sim::play({data, data + size});
    return 0;
}
