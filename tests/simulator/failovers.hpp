#pragma once

#include "simulator/scene.hpp"
#include "simulator/worker.hpp"

#include <cstddef>
#include <deque>
#include <functional>
#include <string>

namespace redlock::sim {

/// Replaces the master of a scene's replica group, in every way, and with the news spreading at
/// any pace.
class failovers {
public:
    failovers(scene& where, std::deque<worker>& workers);

    /// Runs the world through one fault, until it has healed.
    void strike();

    /// How long it takes after that until locks are granted.
    [[nodiscard]] time pause() const;

private:
    void crash();
    void freeze();
    void partition();
    void take_over();
    void fail_back();
    void disturb_witnesses();
    void migrate();

    [[nodiscard]] server& node(std::size_t index) const { return scene_->all.nodes[index]; }
    [[nodiscard]] std::size_t some_replica() const;
    [[nodiscard]] time some_time() const;
    void note(const std::string& what) const;
    void disturb_a_worker();

    /// Each node that is not cut off, and each worker but `kept`, hears of it within `limit`.
    void spread_news(time limit, std::size_t old_master, const client* kept = nullptr);
    void heal();

    scene* scene_;
    replica_group* group_;
    std::deque<worker>* workers_;
    std::vector<bool> is_cut_;
};

} // namespace redlock::sim
