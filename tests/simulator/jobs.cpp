// A scheduled job under restarts, deploys, outages and clocks that differ.

#include "simulator/simulation.hpp"

#include "sim/job_instance.hpp"
#include "simulator/released_instance.hpp"
#include "support/dice.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds job_period = 25s;
constexpr time node_skew = 2s; ///< Either way.

/// For a dead connection, the longest back-off, the restart guard, a dead holder's key and a look.
constexpr time settling = 7s;

class job_scene {
public:
    explicit job_scene(std::uint64_t seed) : dice_{seed}, all_{1 + dice_.below(5)} {
        all_.declared_replicas = 0;
        all_.jitter = [this] { return dice_.between(0s, 1ms); };
        for (server& node : all_.nodes)
            node.clock.offset += has_old_instance_ ? 0s : dice_.between(-node_skew, node_skew);
        nodes_.resize(all_.nodes.size());
        all_.run_for(dice_.between(0s, job_period));
        first_deploy_ = all_.now();
        for (std::size_t place = 0; place != services_.size(); ++place)
            deploy(place);
    }

    checker::history run() {
        const auto calm = dice_.one_of<std::size_t>({1, 3, 6});
        for (const time end = 5 * job_period; all_.now() < end; all_.run_for(100ms)) {
            // Most faults come around a tick, and some in the middle of its claim.
            const time phase = (wall_origin + all_.now() + node_skew) % job_period;
            if (dice_.one_in(calm * (phase < 3 * node_skew ? 25 : 200)))
                strike();
            if (phase < 100ms && dice_.one_in(4))
                strike_node(dice_.below(nodes_.size()), 2 * node_skew);
            note_due_tick();
        }
        for (const std::int64_t tick : due_) {
            if (!excused_.contains(tick))
                record_.due_ticks.push_back(tick);
        }
        if (std::ranges::any_of(instances_, &job_instance::was_given_lost_lock))
            record_.complaints.emplace_back("a run was given a lock that had been lost");
        record_.length = all_.now();
        return std::move(record_);
    }

private:
    static constexpr std::size_t pause = 2; ///< Among the kinds of `strike_service`.

    struct node_history {
        time forgot_at = -1h;
        time is_well_until{};
        time is_well_from{};
        fake_server::dataset snapshot{};
    };

    struct service {
        job_instance* instance = nullptr;
        time started_at{};
        time is_well_from{};
        bool is_struck = false;

        /// For each node that forgot while this service was away, when the service came back.
        std::map<std::size_t, time> noticed_at{};
    };

    static std::int64_t number_of(std::chrono::sys_seconds tick) {
        return tick.time_since_epoch() / job_period;
    }

    void deploy(std::size_t place) {
        client& process = all_.add_client({.max_ttl = 1s});
        process.wall_step = dice_.between(-1h, 1h) / dice_.one_of({1, 100, 10'000});
        for (const time latency = dice_.one_of<time>({500us, 500us, 10ms});
             route & path : process.routes)
            path.latency = latency;
        const auto work = [this, name = process.ip()](std::chrono::sys_seconds tick) {
            check_time_of(tick);
            // With a pause, it may outlast the next tick, which is then rightly skipped.
            if (wall_origin + all_.now() > tick.time_since_epoch() + settling)
                excused_.insert(number_of(tick) + 1);
            record_.runs.push_back({name, all_.now(), number_of(tick)});
            return std::pair{dice_.between(0s, dice_.one_of<time>({2ms, 1500ms})),
                             dice_.one_in(4) ? wire::stage::failed : wire::stage::succeeded};
        };
        core::job terms = job_every(job_period);
        terms.lease.ttl = ttl_;
        job_instance& added = instances_.emplace_back(all_, process, std::move(terms), work);
        services_.at(place) = {&added, all_.now(), all_.now()};
        process.after_step = [this, place, &added, seen = std::string{}]() mutable {
            if (std::exchange(seen, added.state().value) != added.state().value)
                on_claim(place, added.state().claimed.at);
        };
    }

    void on_claim(std::size_t place, std::chrono::sys_seconds tick) {
        if (has_old_instance_ && dice_.one_in(2))
            old_instance_.claim(tick);
        if (dice_.one_in(3)) { // It looks again only after the run, and after any loss of keys.
            strike_service((place + 1) % services_.size(), 5s, pause);
            if (dice_.one_in(2))
                all_.after(100ms, [this] { strike_nodes(0s); });
        }
        if (!dice_.one_in(3))
            return;
        const time length = dice_.one_of<time>({2 * ttl_, 5s});
        all_.after(dice_.between(0s, dice_.one_of({2ms, 50ms})),
                   [=, this] { strike_service(place, length); });
    }

    /// A node that has been away since before its clock reached the tick cannot have granted it.
    void check_time_of(std::chrono::sys_seconds tick) {
        std::size_t reached = 0;
        for (std::size_t node = 0; node != nodes_.size(); ++node) {
            const node_history& known = nodes_[node];
            const time last_seen =
                all_.now() < known.is_well_from ? known.is_well_until : all_.now();
            reached += all_.nodes[node].clock.read(last_seen) >= tick.time_since_epoch() ? 1U : 0U;
        }
        if (2 * reached <= nodes_.size())
            record_.complaints.emplace_back("a tick ran before a quorum's clocks had reached it");
        if (tick.time_since_epoch() + node_skew + 1s < wall_origin + first_deploy_)
            record_.complaints.emplace_back("a tick ran that was due before the job was deployed");
    }

    void strike() {
        const time length = dice_.between(0s, dice_.one_of<time>({2s, 12s}));
        if (dice_.one_in(2)) {
            const bool hits_all = dice_.one_in(2);
            const std::size_t kind = dice_.below(4);
            for (const std::size_t place : dice_.sample(hits_all ? 3 : 1, services_.size()))
                strike_service(place, length, kind);
        } else {
            strike_nodes(length);
        }
    }

    void strike_nodes(time length) {
        const time gap = dice_.one_of<time>({0s, 1500ms});
        time delay{};
        for (const std::size_t node : dice_.sample(1 + dice_.below(nodes_.size()), nodes_.size()))
            all_.after(std::exchange(delay, delay + gap), [=, this] { strike_node(node, length); });
    }

    void note(const std::string& what, time length) {
        record_.faults.push_back({what, all_.now(), all_.now() + length});
    }

    void strike_node(std::size_t index, time length) {
        server& node = all_.nodes[index];
        node_history& known = nodes_[index];
        if (all_.now() <= known.is_well_from)
            return;
        const std::size_t kind = has_old_instance_ ? 0 : dice_.below(5);
        constexpr std::array names{"freeze", "crash", "restart", "restore", "flush"};
        length = kind < 2 ? length : 0s;
        note(fmt::format("{} {}", names.at(kind), index), length);
        known.is_well_until = all_.now();
        known.is_well_from = all_.now() + length;
        if (kind == 0) {
            known.snapshot = node.redis().keys();
            node.frozen = true;
            return all_.after(length, [&node] { node.frozen = false; });
        }
        known.forgot_at = known.is_well_from;
        if (kind == 4)
            return static_cast<void>(node.redis().execute({"FLUSHALL"}));
        node.kill();
        all_.after(length, [&node, snapshot = kind == 3 ? known.snapshot : fake_server::dataset{}] {
            node.restart(snapshot);
        });
    }

    void strike_service(std::size_t place, time length, std::optional<std::size_t> chosen = {}) {
        service& struck = services_.at(place);
        if (std::exchange(struck.is_struck, true))
            return;
        client& process = struck.instance->process();
        const std::size_t kind = chosen.value_or(dice_.below(4));
        constexpr std::array names{"deploy", "kill", "pause", "cut off"};
        note(fmt::format("{} {}", names.at(kind), process.ip()), length);
        // One that is stopped gently gives its claim back. Any other may be left with it.
        if (kind != 0)
            excused_.insert(number_of(struck.instance->state().claimed.at));
        if (kind == 0)
            struck.instance->drain();
        else if (kind == 1)
            all_.kill(process);
        const auto hold = [&process, kind](bool is_held) {
            process.paused = is_held && kind != 3;
            for (route& path : process.routes)
                path.holds_requests = path.holds_replies = is_held && kind == 3;
        };
        if (kind != 0)
            hold(true);
        all_.after(length, [=, this, &struck, last_look = all_.now() - 1s] {
            if (kind < 2)
                return deploy(place);
            hold(false);
            struck.is_struck = false;
            struck.is_well_from = all_.now();
            for (std::size_t node = 0; node != nodes_.size(); ++node) {
                if (nodes_[node].forgot_at >= last_look)
                    struck.noticed_at[node] = all_.now();
            }
        });
    }

    /// Whether, for long enough, an instance has reached a quorum that could know of the tick.
    void note_due_tick() {
        const time now = all_.now();
        const time phase = (wall_origin + now) % job_period;
        if (phase < node_skew + settling || phase > job_period - node_skew - 1s)
            return;
        // A server's uptime is known only to the second, and a flush shows at a health check.
        const time earliest = now - phase - node_skew - 2s;
        const auto has_knowing_quorum = [&](const service& asking) {
            std::size_t knowing = 0;
            for (std::size_t node = 0; node != nodes_.size(); ++node) {
                const auto late = asking.noticed_at.find(node);
                if (nodes_[node].is_well_from + settling < now &&
                    nodes_[node].forgot_at < earliest &&
                    (late == asking.noticed_at.end() || late->second < earliest))
                    ++knowing;
            }
            return 2 * knowing > nodes_.size();
        };
        const std::int64_t tick = (wall_origin + now) / job_period;
        const auto can_run = [&](const service& each) {
            return !each.is_struck && each.is_well_from + settling < now &&
                   (each.started_at < earliest || has_history_before(tick)) &&
                   has_knowing_quorum(each);
        };
        if (std::ranges::any_of(services_, can_run))
            due_.insert(tick);
    }

    /// On a quorum that has not forgotten it since.
    [[nodiscard]] bool has_history_before(std::int64_t tick) const {
        return std::ranges::any_of(record_.runs, [&](const checker::job_run& run) {
            return run.tick < tick &&
                   std::ranges::all_of(
                       nodes_, [&](const node_history& each) { return each.forgot_at < run.at; });
        });
    }

    support::dice dice_;
    world all_;
    std::vector<node_history> nodes_;
    std::array<service, 3> services_{};
    std::deque<job_instance> instances_;
    checker::history record_;
    time first_deploy_{};
    time ttl_ = dice_.one_of({300ms, 1000ms});

    /// Version 0.1.0 needs nodes that do not forget, and clocks that agree.
    bool has_old_instance_ = dice_.one_in(3);
    released_instance old_instance_{all_, dice_, [this](std::chrono::sys_seconds tick) {
                                        record_.runs.push_back(
                                            {"version 0.1.0", all_.now(), number_of(tick)});
                                    }};

    std::set<std::int64_t> due_;
    std::set<std::int64_t> excused_;
};

} // namespace

checker::history simulate_job(std::uint64_t seed) {
    return job_scene{seed}.run();
}

} // namespace redlock::sim
