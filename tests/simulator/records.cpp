// Records that outlive max_ttl, under rolling restarts and with breaks during their repair.

#include "simulator/simulation.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

constexpr time record_ttl = 500ms;
constexpr std::size_t record_count = 8;

class records_scene {
public:
    explicit records_scene(std::uint64_t seed) : dice_{seed} {
        all_.jitter = [this] { return dice_.between(0s, 1ms); };
    }

    checker::history run() {
        // Its copies are slow, so that a break can overtake them.
        client& keeper = all_.connected_client({.max_ttl = record_ttl});
        for (std::size_t name = 0; name != record_count; ++name)
            store(keeper, std::to_string(name));
        for (route& path : keeper.routes)
            path.latency = dice_.between(0s, 40ms);

        for (const std::size_t node : dice_.sample(all_.nodes.size(), all_.nodes.size())) {
            record_.faults.push_back({fmt::format("restart {}", node), all_.now(), all_.now()});
            all_.nodes[node].restart();
            if (dice_.one_in(2))
                all_.after(dice_.between(0s, 600ms), [this] { break_one(); });
            all_.run_for(4s);
        }
        for (std::size_t name = 0; name != record_count; ++name)
            take(std::to_string(name));
        return std::move(record_);
    }

private:
    void store(client& keeper, const std::string& name) {
        all_.await(keeper.transfer(all_.await(keeper.acquire(name)), key_kind::record, 1h));
        record_.tenures.push_back({"a record", name, all_.now(), 1h});
    }

    /// Its operator has gone again before it would repair anything itself.
    void break_one() {
        checker::tenure& broken = record_.tenures.at(broken_++);
        broken.until = all_.now();
        record_.demands.push_back({broken.name, "after a break", all_.now(), 1min});
        client& hand = all_.add_client({.max_ttl = record_ttl});
        hand.submit(core::break_command{broken.name, {}})->then = [&hand](const call_record&) {
            hand.submit(core::close_command{});
        };
    }

    void take(const std::string& name) {
        client& rival = all_.add_client({.max_ttl = record_ttl});
        if (const call tried = all_.await(rival.try_acquire(name)); tried->lease)
            record_.tenures.push_back({rival.ip(), name, all_.now(), rival.valid_until(tried)});
    }

    support::dice dice_;
    world all_{dice_.one_of({3U, 4U, 5U})};
    checker::history record_;
    std::size_t broken_ = 0;
};

} // namespace

checker::history simulate_records(std::uint64_t seed) {
    return records_scene{seed}.run();
}

} // namespace redlock::sim
