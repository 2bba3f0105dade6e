#pragma once

#include "simulator/scene.hpp"

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace redlock::sim {

/// A service that locks, works and releases in every way that the API allows, and records what
/// its leases claim.
class worker {
public:
    worker(scene& where, std::string label, std::string wanted);
    worker(const worker&) = delete;
    worker& operator=(const worker&) = delete;
    ~worker() = default;

    [[nodiscard]] client& process() const noexcept { return *process_; }
    [[nodiscard]] const std::string& label() const noexcept { return label_; }
    [[nodiscard]] const std::string& wanted() const noexcept { return wanted_; }
    [[nodiscard]] bool holding() const noexcept { return held_ != nullptr; }

    /// Whether every process that was not killed has closed and completed all its calls.
    [[nodiscard]] bool finished() const;

    /// Kills the process, or has it close its client with work under way.
    void stop(bool killed);

    /// Has it take no more locks, and close once it has released those that it has.
    void drain();

    /// Starts a new process.
    void start();

private:
    /// Runs `action` after `delay`, or after the process's pause, unless it is replaced first.
    void later(time delay, std::function<void()> action);
    void upon(const call& pending, std::function<void()> action);

    void acquire();
    acquire_options usual_options();
    acquire_options random_options();
    void add_burst();
    void add_caller(const acquire_options& options);
    void hold_briefly(const call& pending, const std::string& name);
    call ask(const acquire_options& options);
    void on_granted(const call& lease, const acquire_options& options);
    void work(time until);
    [[nodiscard]] std::span<checker::tenure> tenures() const;
    void observe();
    void on_loss_signal(std::size_t tenure);
    call end_hold();
    void release();
    void hand_over();
    void rest();

    scene* scene_;
    std::string label_;
    std::string wanted_;
    client* process_ = nullptr;
    std::vector<client*> survivors_;
    unsigned life_ = 0;

    /// Unless the scene is relaxed, most of its calls have these. Only such calls take turns.
    acquire_options habit_;
    call held_;
    std::vector<std::string> names_;

    /// The first of one for each name.
    std::size_t tenure_ = 0;
    bool seen_invalid_ = false;
};

} // namespace redlock::sim
