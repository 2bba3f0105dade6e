#pragma once

// The calls that hold no lock.

#include "core/base/round.hpp"
#include "core/locks/claim_source.hpp"
#include "core/locks/operation.hpp"
#include "core/nodes/node_set.hpp"

#include <optional>
#include <string>
#include <utility>

namespace redlock::core {

/// Who holds a lock. It waits for every node, since its purpose is to show each one's view.
class inspection : public operation {
public:
    inspection(scheduler& owner, call_id id, node_set& nodes, std::string key)
        : operation{owner, id}, nodes_{&nodes}, key_{std::move(key)} {}

    void start() override;
    void cancel(call_id call) override;

protected:
    [[nodiscard]] node_set& nodes() const noexcept { return *nodes_; }
    [[nodiscard]] const std::string& key() const noexcept { return key_; }
    void await(round_ptr started) noexcept { round_ = watch(std::move(started)); }

private:
    void on_progress(round& from, std::size_t node) override;

    node_set* nodes_;
    std::string key_;
    watched_round round_;
};

/// Breaks a lock, and tells who held it.
class revocation final : public inspection {
public:
    /// Throws `redlock::error`.
    revocation(scheduler& owner, call_id id, node_set& nodes, claim_source& claims, std::string key,
               break_options options);

    void start() override;
    void on_news() override { start(); }

private:
    claim_source* claims_;
    ask::revoke asked_;
};

/// Waits until a quorum shows that a lock's holder is not the known one.
class observation final : public operation {
public:
    observation(scheduler& owner, call_id id, node_set& nodes, std::string key,
                std::optional<std::string> known_value)
        : operation{owner, id},
          nodes_{&nodes},
          key_{std::move(key)},
          known_value_{std::move(known_value)} {}

    void start() override;
    void cancel(call_id call) override;
    void on_alarm() override { start(); }

private:
    void on_progress(round& from, std::size_t node) override;

    node_set* nodes_;
    std::string key_;
    std::optional<std::string> known_value_;
    watched_round round_;
};

/// Waits until a quorum of nodes votes.
class readiness final : public operation {
public:
    readiness(scheduler& owner, call_id id, node_set& nodes, time_point deadline) noexcept
        : operation{owner, id}, nodes_{&nodes}, deadline_{deadline} {}

    void start() override;
    void cancel(call_id call) override;
    void drain() override { cancel(id()); }
    void on_news() override { start(); }
    void on_alarm() override { start(); }

private:
    void finish(error_code code);

    const node_set* nodes_;
    time_point deadline_;
};

} // namespace redlock::core
