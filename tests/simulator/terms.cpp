// Clients that disagree about the nodes or about max_ttl, and that come, go and are paused.

#include "simulator/rivals.hpp"
#include "simulator/simulation.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

class terms_scene {
public:
    explicit terms_scene(std::uint64_t seed) : dice_{seed} {
        all_.jitter = [this] { return dice_.between(0s, 1ms); };
    }

    checker::history run() {
        if (dice_.one_in(3))
            forget_among_max_ttls();
        else if (dice_.one_in(3))
            outlive_client();
        else if (dice_.one_in(2))
            pause_newcomer();
        else
            change_lists();
        return std::move(record_);
    }

private:
    /// The first node is one that all reach and that remembers, as the promise requires.
    void change_lists() {
        if (dice_.one_in(6))
            make_first_node_a_cluster();
        for (int turn = 0; turn != 8; ++turn) {
            if (running_.size() < 2 || (running_.size() < 4 && dice_.one_in(2)))
                add_client(some_list(), dice_.one_of({500ms, 500ms, 3000ms, 8000ms}));
            else if (dice_.one_in(3))
                replace_all();
            else
                disturb(dice_.below(running_.size()));
            all_.run_for(dice_.between(0s, dice_.one_of<time>({5ms, 2s, 5s})));
        }
    }

    /// A client with another list waits for the terms of one that has died with leases.
    void outlive_client() {
        client& doomed = add_client(some_list(), 8s);
        all_.run_for(dice_.between(1s, 4s));
        rivals_.note("pause " + doomed.ip());
        doomed.paused = true;
        add_client(some_list(), 500ms);
        all_.run_for(9s);
    }

    /// It has heard some nodes by then, and perhaps not the one that it shares with the other.
    void pause_newcomer() {
        add_client(some_list(), 3s);
        all_.run_for(500ms);
        client& newcomer = add_client(some_list(), 500ms);
        newcomer.routes[0].latency = 20ms;
        all_.run_for(dice_.between(0s, 50ms));
        rivals_.note("pause " + newcomer.ip());
        newcomer.paused = true;
        all_.run_for(dice_.between(0s, 2s));
        newcomer.paused = false;
        all_.run_for(500ms);
    }

    /// Every node may forget, since the client with the short max_ttl has heard of the other.
    void forget_among_max_ttls() {
        const world::node_list listed = dice_.sample(dice_.one_of({1U, 3U}), all_.nodes.size());
        client& patient = add_client(listed, 5s);
        add_client(listed, 500ms);
        all_.run_for(dice_.between(3s, 4s));
        patient.paused = dice_.one_in(2);
        for (const std::size_t node : listed) {
            rivals_.note(fmt::format("restart {}", node));
            all_.nodes[node].restart();
            all_.run_for(dice_.between(0s, 200ms));
        }
        all_.run_for(6s);
    }

    void make_first_node_a_cluster() {
        fake_server& redis = all_.nodes[0].redis();
        redis.config.mode = "cluster";
        redis.testify = [](const words&) {
            return resp::text("id n1:6379@16379 myself,master - 0 0 1 connected 0-16383\n");
        };
    }

    world::node_list some_list() {
        world::node_list listed{0};
        for (const std::size_t other :
             dice_.sample(dice_.one_of({0U, 0U, 1U, 2U, 2U, 2U, 4U}), all_.nodes.size() - 1))
            listed.push_back(other + 1);
        return listed;
    }

    client& add_client(const world::node_list& listed, time max_ttl) {
        client& added = all_.add_client(
            {.max_ttl = max_ttl, .health_check_interval = dice_.one_of({1s, 4s})}, listed);
        rivals_.note(fmt::format("start {} with {}", added.ip(), listed));
        for (route& path : added.routes)
            path.latency = dice_.one_of<time>({500us, 500us, 20ms});
        running_.push_back(&added);
        return rivals_.add(added, max_ttl);
    }

    /// A new client comes just as the others have closed, or while they are paused.
    void replace_all() {
        const std::vector<client*> old = std::exchange(running_, {});
        const bool come_back = dice_.one_in(2);
        rivals_.note(come_back ? "pause all" : "close all");
        for (client* each : old) {
            each->paused = come_back;
            if (!come_back)
                each->submit(core::close_command{});
        }
        all_.run_for(dice_.between(0s, come_back ? 5000ms : 100ms));
        add_client(some_list(), 500ms);
        all_.run_for(dice_.one_of({1s, 10s}));
        for (client* each : old)
            each->paused = false;
        if (come_back)
            running_.insert(running_.end(), old.begin(), old.end());
    }

    void disturb(std::size_t place) {
        client& victim = *running_[place];
        const std::size_t kind = dice_.below(3);
        constexpr std::array names{"close", "pause or resume", "cut off"};
        rivals_.note(fmt::format("{} {}", names.at(kind), victim.ip()));
        if (kind == 0) {
            victim.submit(core::close_command{});
            std::erase(running_, &victim);
        } else if (kind == 1) {
            victim.paused = !victim.paused;
        }
        for (route& path : victim.routes) {
            if (kind == 2 && path.server != 0)
                path.holds_requests = path.holds_replies = dice_.one_in(2);
        }
    }

    support::dice dice_;
    world all_{5};
    checker::history record_;
    rivals rivals_{all_, dice_, record_};
    std::vector<client*> running_;
};

} // namespace

checker::history simulate_terms(std::uint64_t seed) {
    return terms_scene{seed}.run();
}

} // namespace redlock::sim
