#pragma once

#include "core/base/round.hpp"
#include "core/locks/lock_call.hpp"

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace redlock::core {

/// Acquires one slot of a semaphore. Each slot is a lock of its own, because counting holders on
/// each node is unsafe: with a limit of two on three nodes, three clients can each get a majority.
///
/// It tries a slot at random, then those that look free in ever larger surveys, and then waits for
/// all of them at once. Of the calls that wait in one client, only the first goes that far.
class semaphore final : public lock_call {
public:
    using lock_call::lock_call;

    [[nodiscard]] std::optional<report> obstacle_so_far() const override;
    void on_inner_outcome(outcome& result) override;

private:
    void advance() override;

    void withdraw() override;
    void on_progress(round& from, std::size_t node) override;

    [[nodiscard]] std::size_t slots() const noexcept { return asked().slots; }
    [[nodiscard]] std::string key_of(std::size_t slot) const;
    [[nodiscard]] bool is_behind_others();
    void ask_for(std::string key);
    void survey();

    std::vector<call_id> calls_;
    std::vector<watched_round> inspections_;
    std::size_t undecided_inspections_ = 0;
    std::vector<std::string> free_keys_;
    std::size_t first_slot_ = random().below(slots());
    std::size_t surveyed_ = 0;
    bool waiting_ = false;
    std::unique_ptr<report> refusal_;
};

} // namespace redlock::core
