#pragma once

#include "core/locks/operation.hpp"
#include "core/nodes/topology.hpp"
#include "core/records/survey.hpp"

#include <redlock/history.hpp>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace redlock::core {

/// What a job's facts say of one attempt.
struct known_run : past_run {
    bool has_started = false;
    std::string schedule{};
};

/// The oldest first.
std::vector<known_run> runs_in(const survey& journal);

/// A job's latest runs.
class history_query final : public operation {
public:
    history_query(scheduler& owner, call_id id, const topology& servers, std::string key)
        : operation{owner, id}, servers_{&servers}, key_{std::move(key)} {}

    void start() override;
    void cancel(call_id call) override;
    void on_news() override { start(); }

private:
    const topology* servers_;
    std::string key_;
    std::optional<survey> journal_;
};

} // namespace redlock::core
