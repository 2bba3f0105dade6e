#pragma once

#include "core/base/environment.hpp"
#include "core/base/round.hpp"
#include "core/locks/line.hpp"
#include "core/nodes/node_set.hpp"
#include "wire/journal.hpp"
#include "wire/lock_value.hpp"
#include "wire/recall.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::core {

/// Makes what sets one attempt apart from all others: its value, its number and its fence.
class claim_source {
public:
    claim_source(environment& env, wire::value_writer values)
        : env_{&env}, values_{std::move(values)} {}

    /// A value names the address that faces the nodes, which the first connection reveals.
    [[nodiscard]] bool knows_ip() const noexcept { return values_.knows_ip(); }

    /// A Unix socket has no address, so `ip` may be empty.
    void learn_ip(std::string_view ip) {
        if (!ip.empty() || !knows_ip())
            values_.set_ip(ip.empty() ? "127.0.0.1" : ip);
    }

    /// An empty task means the client's.
    [[nodiscard]] std::string new_value(std::string_view task = {},
                                        std::string_view id_suffix = {}) {
        return values_.write(env_->now.wall, env_->random.next_id(),
                             task.empty() ? env_->settings.task : task, id_suffix);
    }

    [[nodiscard]] static std::shared_ptr<claim>
    new_claim(const std::string& key, key_kind kind, std::string value, std::uint16_t slots = 0) {
        return std::make_shared<claim>(
            claim{.key = key,
                  .value = kind == key_kind::lease ? std::move(value) : wire::retag(value, kind),
                  .slots = slots});
    }

    [[nodiscard]] std::shared_ptr<claim> new_claim(const line_place& caller,
                                                   const node_set& nodes) {
        const acquire_request& asked = caller.asked();
        std::string suffix{asked.is_for_tick ? wire::tick_mark : ""};
        if (asked.lingers())
            suffix = wire::write_recall_address(caller.call(), nodes.channel_id());
        return new_claim(asked.key, asked.kind(), new_value(asked.task, suffix), asked.slot_of);
    }

    /// Stands for a waiter's value in notices.
    [[nodiscard]] std::uint64_t new_attempt_number() noexcept { return ++last_attempt_; }

    /// A fence, and how many after it are set aside for turns.
    struct fence_block {
        std::uint64_t first;
        std::uint16_t spare;
    };

    /// The nodes' clock orders fences even after they have forgotten their counters. A proposal is
    /// also above this client's last one for the same counter, unless the clock is a second or more
    /// behind that, as after a step back.
    [[nodiscard]] fence_block propose_fence(std::string_view key, std::int64_t nodes_clock,
                                            std::uint16_t turns) {
        last_fences_.resize(wire::fence_counters);
        std::int64_t& last = last_fences_[wire::fence_counter(key)];
        constexpr std::int64_t second = 1'000'000;
        const bool is_behind = nodes_clock <= last && nodes_clock > last - second;
        const auto fence = static_cast<std::uint64_t>(
            is_behind ? last + 1 : std::max<std::int64_t>(nodes_clock, 1));
        const fence_block block{fence, spare_after(fence, nodes_clock, turns)};
        last = static_cast<std::int64_t>(fence + block.spare);
        return block;
    }

    /// How many fences to set aside for turns. None while fences are well ahead of the nodes'
    /// clock, since blocks that go unused could carry them ever further from it.
    [[nodiscard]] std::uint16_t spare_after(std::uint64_t fence, std::int64_t nodes_clock,
                                            std::uint16_t turns) const noexcept {
        const std::chrono::microseconds lead{static_cast<std::int64_t>(fence) + turns -
                                             nodes_clock};
        return lead < env_->settings.max_ttl / 100 ? turns : 0;
    }

private:
    environment* env_;
    wire::value_writer values_;
    std::uint64_t last_attempt_ = 0;
    std::vector<std::int64_t> last_fences_; ///< Empty until a fence is asked for.
};

} // namespace redlock::core
