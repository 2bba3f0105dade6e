// A libFuzzer target for what Sentinels and cluster nodes say.
//
// The first byte chooses which of those it is. The rest says what becomes of one witness's replies.
// The other witnesses say that another server is master, so nothing may make this client's server
// vote.

#include "fuzz/tampering.hpp"
#include "sim/replica_group.hpp"

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

void play(witness_kind kind, const std::string& input) {
    world all{5};
    replica_group group{all, kind, 2};
    group.promote(1);
    for (const std::size_t honest : {1U, 2U, 3U})
        group.tell(honest);
    client& tested = group.add_client({.max_ttl = 100ms, .node_timeout = 50ms});
    tested.routes[1].holds_requests = true;
    tested.routes[4].tamper = tampering(input);
    const call waited = all.await(tested.acquire("lock", {.timeout = 4s}));
    if (waited->lease)
        throw std::logic_error{"one witness made a master"};
    if (waited->report->message().find('\n') != std::string::npos)
        throw std::logic_error{"a report has two lines"};
    all.await(tested.submit(core::close_command{}));
}

} // namespace
} // namespace redlock::sim

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using enum redlock::witness_kind;
    if (size != 0)
        redlock::sim::play(data[0] % 2 == 0 ? sentinels : cluster_nodes, {data + 1, data + size});
    return 0;
}
