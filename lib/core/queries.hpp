#pragma once

// The calls that change nothing on the nodes.

#include "core/operation.hpp"
#include "core/round.hpp"

#include <memory>
#include <string>
#include <utility>

namespace redlock::core {

/// Who holds a lock. It waits for every node, since its purpose is to show each one's view.
class inspection final : public operation {
public:
    inspection(context& shared, call_id id, std::string key)
        : operation{shared, id}, claim_{std::make_shared<claim>(claim{.key = std::move(key)})} {}

    void start() override;
    void cancel(call_id call) override;

private:
    void on_progress(round& from, std::size_t node) override;

    std::shared_ptr<claim> claim_;
    watched_round round_;
};

/// Waits until a quorum of nodes votes.
class readiness final : public operation {
public:
    readiness(context& shared, call_id id, time_point deadline) noexcept
        : operation{shared, id}, deadline_{deadline} {}

    void start() override;
    void cancel(call_id call) override;
    void on_node_change() override { start(); }
    void on_alarm() override { start(); }

private:
    void finish(error_code code);

    time_point deadline_;
};

} // namespace redlock::core
