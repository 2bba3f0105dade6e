#pragma once

#include "simulator/scene.hpp"
#include "simulator/worker.hpp"

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <vector>

namespace redlock::sim {

/// Injects faults. Each run uses a random few of the kinds, since a run with all of them mostly
/// has no quorum, and tests little.
class nemesis {
public:
    nemesis(scene& where, std::deque<worker>& workers);

    /// Until the scene is calm. Every fault heals by itself within `longest_fault`.
    void start();
    [[nodiscard]] time longest_fault() const noexcept { return 2 * scene_->max_ttl; }

private:
    using fault = void (nemesis::*)(const std::vector<std::size_t>& nodes, worker& victim);
    using nodes = std::vector<std::size_t>;

    void drain_soon(worker& victim);
    void strike_hand_off(worker& releasing);
    [[nodiscard]] bool is_past_handshakes();
    void pause_for(time length, worker& victim);
    void strike_within(time limit);
    void strike();
    void note(const std::string& what, const nodes& hit, time length = {});
    time some_time();
    void heal_after(const std::string& what, const nodes& hit,
                    std::function<void(std::size_t)> heal);
    void choose_faults();
    [[nodiscard]] bool uses(fault kind) const;
    void configure_nodes();
    void take_snapshots();

    /// A node that is about to lose keys.
    server& forgetful(std::size_t node);

    void crash(const nodes& hit, worker&);
    void restart_from_snapshot(const nodes& hit, worker&);
    void roll(const nodes& hit, worker&);
    void flush(const nodes& hit, worker&);
    void wipe(const nodes& hit, worker&);
    void evict(const nodes& hit, worker&);
    void fail_over(const nodes& hit, worker&);
    void freeze(const nodes& hit, worker&);
    void fill(const nodes& hit, worker&);
    void partition(const nodes& hit, worker& victim);
    void delay(const nodes& hit, worker& victim);
    void reset(const nodes& hit, worker& victim);
    void lose_notices(const nodes& hit, worker& victim);
    void delay_notices(const nodes& hit, worker& victim);
    void hide_subscribers(const nodes& hit, worker&);
    void flush_scripts(const nodes& hit, worker&);
    void replace(const nodes&, worker& victim);
    void drain(const nodes&, worker& victim);
    void pause(const nodes&, worker& victim);
    void step_wall_clock(const nodes&, worker& victim);
    void step_node_clock(const nodes& hit, worker&);
    void set_clocks_back(const nodes&, worker&);

    scene* scene_;
    std::deque<worker>* workers_;
    std::vector<fault> faults_;
    std::vector<fake_server::dataset> snapshots_;
    time longest_gap_;
    bool is_past_handshakes_ = false;

    /// The least step forward that a client can tell from a slow reply.
    time least_step_ = std::chrono::seconds{30};
};

} // namespace redlock::sim
