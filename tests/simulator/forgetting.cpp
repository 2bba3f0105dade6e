// Nodes that lose their keys and keep their connections, and new clients that must find that out.

#include "simulator/rivals.hpp"
#include "simulator/simulation.hpp"
#include "wire/keys.hpp"
#include "wire/scripts.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

class forgetting_scene {
public:
    explicit forgetting_scene(std::uint64_t seed) : dice_{seed} {
        all_.jitter = [this] { return dice_.between(0s, 1ms); };
    }

    checker::history run() {
        const bool evicts = dice_.one_in(4);
        const bool has_replicas = !evicts && dice_.one_in(6);
        for (server& node : all_.nodes) {
            node.redis().config.evicting = evicts;
            node.redis().config.has_replicas = has_replicas;
            node.redis().config.info_denied_to_scripts = has_replicas && dice_.one_in(2);
        }
        client& first = add_client();
        if (dice_.one_in(2))
            add_client();
        all_.run_for(dice_.between(500ms, 2s));
        const std::size_t count = all_.nodes.size();
        const world::node_list hit = dice_.sample(count - dice_.below((count + 1) / 2), count);
        if (evicts)
            evict(hit, first);
        else if (has_replicas)
            fail_back_before_probe(hit);
        else if (dice_.one_in(3))
            wipe(hit, first);
        else
            step_clocks(hit, first);
        all_.run_for(max_ttl_);
        return std::move(record_);
    }

private:
    client& add_client() { return rivals_.add(all_.add_client({.max_ttl = max_ttl_}), max_ttl_); }

    void wipe(const world::node_list& hit, client& first) {
        rivals_.note(fmt::format("wipe {}", hit));
        for (const std::size_t node : hit)
            all_.nodes[node].redis().wipe();
        first.paused = dice_.one_in(2);
        add_client();
    }

    /// A second waiter gives up. Its release finds the lock free, and hands it to the first.
    void evict(const world::node_list& hit, client& holder) {
        client& first = add_client();
        client& second = add_client();
        rivals_.ask(holder, "lock", max_ttl_);
        all_.run_for(50ms);
        rivals_.ask(first, "lock", max_ttl_, true);
        all_.run_for(50ms);
        const call leaving = rivals_.ask(second, "lock", max_ttl_, true);
        all_.run_for(dice_.between(0s, max_ttl_ / 2));
        rivals_.note(fmt::format("evict on {}", hit));
        for (const std::size_t node : hit)
            all_.nodes[node].redis().evict("lock");
        second.cancel(leaving);
    }

    /// A client that runs INFO itself has then just read the old text.
    void fail_back_before_probe(const world::node_list& hit) {
        add_client();
        all_.run_for(dice_.between(100ms, 1s));
        for (const std::size_t node : hit) {
            fake_server& redis = all_.nodes[node].redis();
            all_.nodes[node].intercept = [this, node, &redis,
                                          is_due = true](const words& sent) mutable {
                if (sent.size() > 1 && sent[1] == wire::scripts::probe.text &&
                    std::exchange(is_due, false)) {
                    rivals_.note(fmt::format("fail {} over and back", node));
                    fake_server::dataset lagging = redis.keys();
                    std::erase_if(lagging, [](const auto& each) {
                        return !each.first.starts_with(wire::reserved_prefix);
                    });
                    redis.fail_back(std::move(lagging));
                }
                return redis.execute(sent);
            };
        }
    }

    /// A new client comes only when another has had time to record the step, as the promise
    /// requires. That one's connections may break just as it does so.
    void step_clocks(const world::node_list& hit, client& first) {
        const time step = dice_.between(200ms, dice_.one_of<time>({max_ttl_, 1h}));
        rivals_.note(fmt::format("step forward the clocks of {}", hit));
        for (const std::size_t node : hit)
            all_.nodes[node].clock.offset += step;
        if (dice_.one_in(2))
            reset_when_noticed(hit, first);
        all_.run_for(1200ms);
        first.paused = dice_.one_in(2);
        add_client();
        all_.run_for(dice_.between(0s, 2s));
        if (dice_.one_in(2))
            return;
        rivals_.note("step them back");
        for (const std::size_t node : hit) {
            all_.nodes[node].redis().drop_expired();
            all_.nodes[node].clock.offset -= step;
        }
    }

    void reset_when_noticed(world::node_list unnoticed, client& who) {
        who.after_step = [this, unnoticed = std::move(unnoticed), &who]() mutable {
            std::erase_if(unnoticed, [&](std::size_t node) {
                const bool is_noticed = who.state_of(node) == node_state::recovering;
                if (is_noticed)
                    all_.after(dice_.between(0s, 1ms), [=, this, &who] { all_.reset(who, node); });
                return is_noticed;
            });
        };
    }

    support::dice dice_;
    world all_{dice_.one_of({1U, 3U})};
    time max_ttl_ = dice_.one_of({2s, 5s});
    checker::history record_;
    rivals rivals_{all_, dice_, record_};
};

} // namespace

checker::history simulate_forgetting(std::uint64_t seed) {
    return forgetting_scene{seed}.run();
}

} // namespace redlock::sim
