#include "core/engine.hpp"

#include "core/acquisition.hpp"
#include "core/holding.hpp"
#include "core/listing.hpp"
#include "core/queries.hpp"

#include <redlock/error.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>
#include <variant>

namespace redlock::core {
namespace {

holding* find_lease(const context& shared, detail::lease_id lease) {
    auto* found = dynamic_cast<holding*>(shared.find(lease.holding));
    return found != nullptr && found->has_entry(lease.entry) ? found : nullptr;
}

} // namespace

engine::engine(settings given, const identity& self, instant now)
    : context_{{std::move(given), random_source{self.seed}, now}, {self.host, self.process_id}} {}

void engine::submit(call_id call, detail::command request) {
    try {
        const bool routed =
            !closed_ && std::visit([&](auto& each) { return route(call, each); }, request);
        if (!routed && call != no_call)
            outcomes().push_back(answer_too_late(call, request));
    } catch (const error& refusal) {
        outcomes().push_back({call, refusal.code(), std::make_shared<report>(refusal.report())});
    }
}

detail::outcome engine::answer_too_late(call_id call, const detail::command& request) {
    if (std::holds_alternative<detail::extend_command>(request) ||
        std::holds_alternative<detail::bequeath_command>(request))
        return {.call = call, .code = errc::lost};
    if (std::holds_alternative<detail::release_command>(request))
        return {.call = call, .release = release_status::not_held};
    if (std::holds_alternative<detail::wait_lost_command>(request) ||
        std::holds_alternative<detail::close_command>(request))
        return {.call = call};
    return {call, aborted(),
            std::make_shared<report>(report{.code = aborted(), .detail = "the client is closed"})};
}

template <class Operation, class... Arguments>
bool engine::admit(call_id call, Arguments&&... arguments) {
    const std::size_t limit = context_.world.settings.max_operations;
    if (context_.operations.size() >= limit) {
        throw error{{.code = errc::overloaded,
                     .detail = fmt::format("it has {} leases and pending calls; release some, or "
                                           "raise max_operations",
                                           limit)}};
    }
    if (close_by_ != never)
        return false;
    context_.launch<Operation>(call, std::forward<Arguments>(arguments)...);
    return true;
}

bool engine::route(call_id call, detail::acquire_command& request) {
    const environment& world = context_.world;
    return admit<acquisition>(
        call, acquire_request{world.settings, std::move(request), world.now.steady});
}

bool engine::route(call_id call, detail::adopt_command& request) {
    const environment& world = context_.world;
    return admit<acquisition>(
        call, acquire_request::to_adopt(world.settings, std::move(request), world.now.steady));
}

bool engine::route(call_id call, const detail::inspect_command& request) {
    return admit<inspection>(call, action::inspect,
                             claim{.key = context_.world.settings.key_for(request.name)});
}

bool engine::route(call_id call, const detail::observe_command& request) {
    return admit<observation>(call, context_.world.settings.key_for(request.name),
                              request.known_value);
}

bool engine::route(call_id call, const detail::break_command& request) {
    return admit<inspection>(call, action::revoke,
                             claim{.key = context_.world.settings.key_for(request.name),
                                   .replaces = std::string{request.force ? "" : wire::format_tag}});
}

bool engine::route(call_id call, const detail::list_command& request) {
    return admit<listing>(call, context_.world.settings.pattern_for(request.pattern));
}

bool engine::route(call_id call, const detail::wait_ready_command& request) {
    return admit<readiness>(call, deadline_after(context_.world.now.steady, request.timeout));
}

bool engine::route(call_id call, const detail::extend_command& request) {
    holding* lease = find_lease(context_, request.lease);
    if (lease == nullptr)
        return false;
    std::optional<milliseconds> ttl;
    if (request.ttl)
        ttl = context_.world.settings.checked_ttl(*request.ttl);
    lease->extend(call, ttl);
    return true;
}

bool engine::route(call_id call, const detail::wait_lost_command& request) {
    holding* lease = find_lease(context_, request.lease);
    if (lease != nullptr)
        lease->wait_lost(call, request.lease.entry);
    return lease != nullptr;
}

bool engine::route(call_id call, const detail::release_command& request) {
    holding* lease = find_lease(context_, request.lease);
    if (lease != nullptr)
        lease->release(call, request.lease.entry);
    return lease != nullptr;
}

bool engine::route(call_id call, const detail::bequeath_command& request) {
    holding* lease = find_lease(context_, request.lease);
    if (lease == nullptr)
        return false;
    try {
        lease->bequeath(call, request.heir, request.lifetime);
    } catch (const error&) {
        lease->release(no_call, request.lease.entry); // Its owner has already let go.
        throw;
    }
    return true;
}

bool engine::route(call_id /*call*/, const detail::cancel_command& request) {
    if (std::erase(close_calls_, request.call) != 0)
        outcomes().push_back({.call = request.call, .code = aborted()});
    else if (operation* own = context_.find(request.call))
        own->cancel(request.call);
    else if (operation* lease = context_.find(request.holding))
        lease->cancel(request.call);
    return true;
}

bool engine::route(call_id call, const detail::close_command& /*request*/) {
    if (call != no_call)
        close_calls_.push_back(call);
    if (close_by_ != never)
        return true;
    close_by_ = context_.world.now.steady + context_.world.settings.node_timeout;

    std::vector<call_id> ids;
    ids.reserve(context_.operations.size());
    for (const auto& entry : context_.operations)
        ids.push_back(entry.first);
    std::ranges::sort(ids); // The map's order would differ between runs.
    for (const call_id id : ids)
        context_.find(id)->close();
    return true;
}

void engine::connected(std::size_t node, std::string_view local_ip,
                       const std::optional<credentials>& login) {
    node_news_ = node_news_ || !context_.values.knows_ip();
    context_.values.set_ip(local_ip);
    context_.nodes[node].connected(login);
}

void engine::expire() {
    for (node& each : context_.nodes)
        each.on_deadline();
    context_.alarms.ring_until(context_.world.now.steady);
}

bool engine::flush() {
    if (closed_)
        return false;
    const bool changed = context_.nodes.announce();
    if (std::exchange(node_news_, false) || changed) {
        for (const call_id id : std::exchange(context_.node_watchers, {}))
            context_.find(id)->on_node_change();
    }
    context_.nodes.flush();
    if (close_by_ != never && (context_.world.now.steady >= close_by_ ||
                               std::ranges::none_of(context_.nodes, &node::has_work)))
        finish_closing();
    context_.retired.clear();
    return changed;
}

void engine::finish_closing() {
    for (node& each : context_.nodes)
        each.shut_down();
    context_.nodes.flush();
    for (const call_id call : std::exchange(close_calls_, {}))
        outcomes().push_back({.call = call});
    closed_ = true;
}

time_point engine::deadline() const noexcept {
    if (closed_)
        return never;
    return std::min({context_.nodes.deadline(), context_.alarms.next(), close_by_});
}

} // namespace redlock::core
