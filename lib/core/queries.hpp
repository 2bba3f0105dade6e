#pragma once

// The calls that hold no lock.

#include "core/operation.hpp"
#include "core/round.hpp"

#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace redlock::core {

/// Who holds a lock, or held it until this call revoked it. It waits for every node, since its
/// purpose is to show each one's view.
class inspection final : public operation {
public:
    inspection(context& shared, call_id id, action kind, std::string key,
               std::string_view replaceable = {})
        : operation{shared, id},
          request_{.action = kind,
                   .claim = std::make_shared<claim>(claim{std::move(key)}),
                   .text = std::string{replaceable}} {}

    void start() override;
    void cancel(call_id call) override;

    void on_news() override { start(); }

private:
    void on_progress(round& from, std::size_t node) override;

    request request_;
    watched_round round_;
};

/// Waits until a quorum shows that a lock's holder is not the known one.
class observation final : public operation {
public:
    observation(context& shared, call_id id, std::string key,
                std::optional<std::string> known_value)
        : operation{shared, id},
          claim_{std::make_shared<claim>(claim{.key = std::move(key)})},
          known_value_{std::move(known_value)} {}

    void start() override;
    void cancel(call_id call) override;
    void on_alarm() override { start(); }

private:
    void on_progress(round& from, std::size_t node) override;

    std::shared_ptr<claim> claim_;
    std::optional<std::string> known_value_;
    watched_round round_;
};

/// Waits until a quorum of nodes votes.
class readiness final : public operation {
public:
    readiness(context& shared, call_id id, time_point deadline) noexcept
        : operation{shared, id}, deadline_{deadline} {}

    void start() override;
    void cancel(call_id call) override;
    void on_news() override { start(); }
    void on_alarm() override { start(); }

private:
    void finish(error_code code);

    time_point deadline_;
};

} // namespace redlock::core
