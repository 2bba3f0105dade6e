#pragma once

// The calls that hold no lock.

#include "core/base/round.hpp"
#include "core/locks/claim_source.hpp"
#include "core/locks/operation.hpp"
#include "core/nodes/topology.hpp"

#include <optional>
#include <string>
#include <utility>

namespace redlock::core {

/// Who holds a lock. It waits for every node, since its purpose is to show each one's view.
class inspection : public operation {
public:
    inspection(scheduler& owner, call_id id, const topology& servers, std::string key)
        : operation{owner, id}, servers_{&servers}, key_{std::move(key)} {}

    void start() final;
    void cancel(call_id call) override;
    void on_news() final { start(); }

protected:
    virtual void ask_nodes() { await(nodes_->inspect(key_)); }
    void on_progress(round& from, std::size_t node) override;

    /// Completes the call.
    virtual void on_seen(report seen, error_code code);

    [[nodiscard]] node_set& nodes() const noexcept { return *nodes_; }
    [[nodiscard]] const std::string& key() const noexcept { return key_; }
    void await(round_ptr started) noexcept { round_ = watch(std::move(started)); }

private:
    const topology* servers_;
    node_set* nodes_ = nullptr;
    std::string key_;
    watched_round round_;
};

/// Breaks a lock, and tells who held it.
class revocation final : public inspection {
public:
    /// Throws `redlock::error`.
    revocation(scheduler& owner, call_id id, const topology& servers, claim_source& claims,
               std::string key, break_options options);

private:
    void ask_nodes() override;
    void on_seen(report seen, error_code code) override;
    void on_progress(round& from, std::size_t node) override;

    claim_source* claims_;
    ask::revoke asked_;
    report before_; ///< While it stores that a record is void.
};

/// Waits until a quorum shows that a lock's holder is not the known one.
class observation final : public operation {
public:
    observation(scheduler& owner, call_id id, const topology& servers, std::string key,
                std::optional<std::string> known_value)
        : operation{owner, id},
          servers_{&servers},
          key_{std::move(key)},
          known_value_{std::move(known_value)} {}

    void start() override;
    void cancel(call_id call) override;
    void on_news() override { start(); }
    void on_alarm() override { start(); }

private:
    void on_progress(round& from, std::size_t node) override;

    const topology* servers_;
    node_set* nodes_ = nullptr;
    std::string key_;
    std::optional<std::string> known_value_;
    watched_round round_;
};

/// Who waits for a lock.
class queue_query final : public operation {
public:
    queue_query(scheduler& owner, call_id id, const topology& servers, std::string key)
        : operation{owner, id}, servers_{&servers}, key_{std::move(key)} {}

    void start() override;
    void cancel(call_id /*call*/) override { fail(aborted()); }
    void on_news() override { start(); }

private:
    void on_progress(round& from, std::size_t node) override;
    void fail(error_code code);

    const topology* servers_;
    std::string key_;
    watched_round round_;
};

/// Waits until a quorum of nodes votes, for every name.
class readiness final : public operation {
public:
    readiness(scheduler& owner, call_id id, const topology& servers, time_point deadline) noexcept
        : operation{owner, id}, servers_{&servers}, deadline_{deadline} {}

    void start() override;
    void cancel(call_id call) override;
    void drain() override { cancel(id()); }
    void on_news() override { start(); }
    void on_alarm() override { start(); }

private:
    [[nodiscard]] const node_set& least_ready() const;
    void finish(error_code code);

    const topology* servers_;
    time_point deadline_;
};

} // namespace redlock::core
