#pragma once

#include "core/cluster.hpp"
#include "core/contender.hpp"
#include "core/contention.hpp"
#include "core/deadlines.hpp"
#include "core/environment.hpp"
#include "core/operation.hpp"
#include "wire/lock_value.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::core {

class holding;

/// A lock that is no longer held.
struct ending {
    std::shared_ptr<const core::grant> grant;
    duration held_for;
    std::shared_ptr<const report> loss; ///< Null if it was released.
};

/// What the operations of one client share.
struct context {
    context(environment given, wire::value_writer writer)
        : world{std::move(given)}, nodes{world}, values{std::move(writer)} {}

    template <class Operation, class... Arguments>
    void launch(call_id id, Arguments&&... arguments) {
        auto made = std::make_unique<Operation>(*this, id, std::forward<Arguments>(arguments)...);
        operation& launched = *made;
        operations.emplace(id, std::move(made));
        launched.start();
    }

    [[nodiscard]] operation* find(call_id id) const {
        const auto entry = operations.find(id);
        return entry == operations.end() ? nullptr : entry->second.get();
    }

    [[nodiscard]] lease_calls* find_lease(detail::lease_id id) const {
        operation* found = find(id.holding);
        lease_calls* lease = found != nullptr ? found->as_lease() : nullptr;
        return lease != nullptr && lease->has_entry(id.entry) ? lease : nullptr;
    }

    /// Has `on_news` called before the next flush ends.
    void nudge(call_id id) { nudged.push_back(id); }

    /// An empty task means the client's.
    [[nodiscard]] std::string new_value(std::string_view task) {
        return values.write(world.now.wall, world.random.next_id(),
                            task.empty() ? world.settings.task : task);
    }

    [[nodiscard]] std::shared_ptr<claim> new_claim(const acquire_request& asked) {
        auto fresh = std::make_shared<claim>(claim{asked.key, new_value(asked.task)});
        if (asked.shared)
            fresh->value = wire::retag(fresh->value, key_kind::shared);
        return fresh;
    }

    environment world;
    cluster nodes;
    deadlines alarms;
    wire::value_writer values;

    /// The largest fence proposed or seen.
    std::uint64_t last_fence = 0;

    std::uint64_t last_queued_attempt = 0;
    core::contention contention{};

    boost::unordered_flat_map<call_id, std::unique_ptr<operation>> operations;
    std::vector<std::unique_ptr<operation>> retired;
    std::map<std::pair<owner, std::string_view>, holding*> owned;
    boost::unordered_flat_map<std::string_view, line> lines;
    std::set<call_id> node_watchers;
    std::vector<call_id> nudged;
    std::vector<detail::outcome> outcomes;
    std::vector<ending> endings;

    call_id next_inner_call = first_inner_call;
    boost::unordered_flat_map<call_id, call_id> inner_callers;
    std::vector<detail::outcome> inner_outcomes;
};

} // namespace redlock::core
