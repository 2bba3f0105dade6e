#include "core/engine.hpp"

#include "core/acquisition.hpp"
#include "core/bundle.hpp"
#include "core/listing.hpp"
#include "core/queries.hpp"
#include "core/slot_search.hpp"

#include <redlock/error.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>
#include <variant>

namespace redlock::core {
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
    acquire_request asked{world.settings, std::move(request), world.now.steady};
    return asked.slots != 0 ? admit<slot_search>(call, std::move(asked))
                            : admit<acquisition>(call, std::move(asked));
}

bool engine::route(call_id call, detail::adopt_command& request) {
    const environment& world = context_.world;
    return admit<acquisition>(
        call, acquire_request::to_adopt(world.settings, std::move(request), world.now.steady));
}

bool engine::route(call_id call, detail::acquire_all_command& request) {
    return admit<bundle>(call, std::move(request));
}

bool engine::route(call_id call, const detail::inspect_command& request) {
    return admit<inspection>(call, action::inspect, context_.world.settings.key_for(request.name));
}

bool engine::route(call_id call, const detail::observe_command& request) {
    return admit<observation>(call, context_.world.settings.key_for(request.name),
                              request.known_value);
}

bool engine::route(call_id call, const detail::break_command& request) {
    return admit<inspection>(call, action::revoke, context_.world.settings.key_for(request.name),
                             request.force ? "" : wire::format_tag);
}

bool engine::route(call_id call, const detail::list_command& request) {
    return admit<listing>(call, context_.world.settings.pattern_for(request.pattern));
}

bool engine::route(call_id call, const detail::wait_ready_command& request) {
    return admit<readiness>(call, deadline_after(context_.world.now.steady, request.timeout));
}

bool engine::route(call_id call, const detail::extend_command& request) {
    lease_calls* lease = context_.find_lease(request.lease);
    if (lease == nullptr)
        return false;
    std::optional<milliseconds> ttl;
    if (request.ttl)
        ttl = context_.world.settings.checked_ttl(*request.ttl);
    lease->extend(call, ttl);
    return true;
}

bool engine::route(call_id call, const detail::wait_lost_command& request) {
    lease_calls* lease = context_.find_lease(request.lease);
    if (lease != nullptr)
        lease->wait_lost(call, request.lease.entry);
    return lease != nullptr;
}

bool engine::route(call_id call, const detail::release_command& request) {
    lease_calls* lease = context_.find_lease(request.lease);
    if (lease != nullptr)
        lease->release(call, request.lease.entry);
    return lease != nullptr;
}

bool engine::route(call_id call, const detail::bequeath_command& request) {
    lease_calls* lease = context_.find_lease(request.lease);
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
    for (const call_id id : ids) {
        if (operation* pending = context_.find(id))
            pending->close();
    }
    return true;
}

connection_id engine::connection(std::size_t link) const noexcept {
    const std::size_t nodes = context_.nodes.size();
    return link < nodes ? context_.nodes[link].connection()
                        : context_.nodes.listeners()[link - nodes].connection();
}

listener* engine::listener_at(std::size_t link) noexcept {
    const std::size_t nodes = context_.nodes.size();
    return link < nodes ? nullptr : &context_.nodes.listeners()[link - nodes];
}

std::string& engine::output(std::size_t link) noexcept {
    listener* second = listener_at(link);
    return second != nullptr ? second->output() : context_.nodes[link].output();
}

void engine::connected(std::size_t link, std::string_view local_ip,
                       const std::optional<credentials>& login) {
    if (listener* second = listener_at(link))
        return second->connected(login);
    node_news_ = node_news_ || !context_.values.knows_ip();
    if (!local_ip.empty() || !context_.values.knows_ip())
        context_.values.set_ip(local_ip.empty() ? "127.0.0.1" : local_ip);
    context_.nodes[link].connected(login);
}

void engine::received(std::size_t link, std::string_view bytes) {
    listener* second = listener_at(link);
    if (second == nullptr)
        return context_.nodes[link].received(bytes);
    std::vector<hand_off> heard;
    second->received(bytes, heard);
    for (const hand_off& each : heard) {
        if (operation* waiter = context_.find(each.notice.request.call))
            waiter->on_hand_off(each);
    }
}

void engine::disconnected(std::size_t link, fault cause) {
    if (listener* second = listener_at(link))
        second->disconnected();
    else
        context_.nodes[link].disconnected(std::move(cause));
}

void engine::expire() {
    context_.nodes.on_deadline();
    context_.alarms.ring_until(context_.world.now.steady);
}

bool engine::flush() {
    if (closed_)
        return false;
    const bool changed = context_.nodes.announce();
    if (std::exchange(node_news_, false) || changed) {
        for (const call_id id : std::exchange(context_.node_watchers, {}))
            context_.nudge(id);
    }
    settle();
    if (close_by_ != never && (context_.world.now.steady >= close_by_ ||
                               std::ranges::none_of(context_.nodes, &node::has_work)))
        finish_closing();
    context_.retired.clear();
    return changed;
}

/// Operations hear of each other here, and not by direct calls, which could come back to one that
/// is in the middle of a step.
void engine::settle() {
    const auto has_news = [&] {
        return !context_.nudged.empty() || !context_.inner_outcomes.empty();
    };
    do {
        while (has_news()) {
            for (detail::outcome& result : std::exchange(context_.inner_outcomes, {}))
                deliver_inner(result);
            for (const call_id id : std::exchange(context_.nudged, {})) {
                if (operation* nudged = context_.find(id))
                    nudged->on_news();
            }
        }
        context_.nodes.flush();
    } while (has_news());
}

void engine::deliver_inner(detail::outcome& result) {
    const auto caller = context_.inner_callers.find(result.call);
    operation* waiting = context_.find(caller->second);
    context_.inner_callers.erase(caller);
    if (waiting != nullptr)
        waiting->on_inner_outcome(result);
    if (result.grant) // Nobody took it.
        route(no_call, detail::release_command{result.grant->id()});
}

void engine::finish_closing() {
    for (node& each : context_.nodes)
        each.shut_down();
    settle();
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
