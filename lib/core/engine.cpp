#include "core/engine.hpp"

#include "core/locks/acquisition.hpp"
#include "core/locks/listing.hpp"
#include "core/locks/multi_lock.hpp"
#include "core/locks/queries.hpp"
#include "core/locks/semaphore.hpp"
#include "core/nodes/diagnosis.hpp"
#include "core/records/history.hpp"
#include "core/records/repair.hpp"
#include "core/records/run_wait.hpp"

#include <redlock/error.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>
#include <variant>

namespace redlock::core {
namespace {

outcome failure(call_id call, error_code code, const char* detail) {
    return {call, code, std::make_shared<report>(report{.code = code, .detail = detail})};
}

template <class... Kind>
bool is(const command& request) noexcept {
    return (std::holds_alternative<Kind>(request) || ...);
}

} // namespace

engine::engine(settings given, const identity& self, instant now)
    : env_{std::move(given), random_source{self.seed}, now},
      claims_{env_, {self.host, self.process_id}} {}

void engine::submit(call_id call, command request) {
    try {
        if (closed() || !std::visit([&](auto& each) { return route(call, each); }, request))
            operations_.complete(answer_too_late(call, request));
    } catch (const error& refusal) {
        operations_.complete({call, refusal.code(), std::make_shared<report>(refusal.report())});
    }
}

outcome engine::answer_too_late(call_id call, const command& request) {
    if (is<extend_command, transfer_command>(request))
        return {.call = call, .code = errc::lost};
    if (is<release_command>(request))
        return {.call = call, .release = release_status::not_held};
    if (is<wait_lost_command, drain_command, close_command>(request))
        return {.call = call};
    return failure(call, aborted(), "the client is closed or draining");
}

template <class Operation, class... Arguments>
bool engine::admit(call_id call, Arguments&&... arguments) {
    const std::size_t limit = env_.settings.max_operations;
    if (operations_.size() >= limit) {
        throw error{{.code = errc::overloaded,
                     .detail = fmt::format("it has {} leases and pending calls; release some, or "
                                           "raise max_operations",
                                           limit)}};
    }
    if (stage_ == stage::closing)
        return false;
    operations_.launch<Operation>(call, std::forward<Arguments>(arguments)...);
    return true;
}

bool engine::route(call_id call, acquire_command& request) {
    acquire_request asked{env_.settings, request.name, std::move(request.options), request.wait,
                          now()};
    // Work that holds a lock may need to re-enter it in order to finish.
    if (stage_ != stage::open && table_.owned_for(asked) == nullptr)
        return false;
    return asked.slots != 0 ? admit<semaphore>(call, services_, std::move(asked))
                            : admit<acquisition>(call, services_, std::move(asked));
}

bool engine::route(call_id call, adopt_command& request) {
    return stage_ == stage::open &&
           admit<acquisition>(call, services_,
                              acquire_request::to_adopt(env_.settings, std::move(request), now()));
}

bool engine::route(call_id call, acquire_all_command& request) {
    return stage_ == stage::open && admit<multi_lock>(call, services_, std::move(request));
}

bool engine::route(call_id call, const inspect_command& request) {
    return admit<inspection>(call, nodes_, env_.settings.key_for(request.name));
}

bool engine::route(call_id call, const observe_command& request) {
    return admit<observation>(call, nodes_, env_.settings.key_for(request.name),
                              request.known_value);
}

bool engine::route(call_id call, const break_command& request) {
    return admit<revocation>(call, nodes_, claims_, env_.settings.key_for(request.name),
                             request.options);
}

bool engine::route(call_id call, const list_command& request) {
    return admit<listing>(call, nodes_, env_.settings.pattern_for(request.pattern));
}

bool engine::route(call_id call, const waiters_command& request) {
    return admit<queue_query>(call, nodes_, env_.settings.key_for(request.name));
}

bool engine::route(call_id call, const history_command& request) {
    return admit<history_query>(call, nodes_, env_.settings.key_for(request.name));
}

bool engine::route(call_id call, const repair_command& /*request*/) {
    return admit<record_repair>(call, nodes_, duration{});
}

bool engine::route(call_id call, await_run_command& request) {
    return stage_ == stage::open && admit<run_wait>(call, services_, std::move(request.job));
}

bool engine::route(call_id call, note_run_command& request) {
    return admit<run_note>(call, nodes_, std::move(request));
}

bool engine::route(call_id call, const wait_ready_command& request) {
    return stage_ == stage::open &&
           admit<readiness>(call, nodes_, deadline_after(now(), request.timeout));
}

bool engine::route(call_id call, const extend_command& request) {
    lease_calls* lease = operations_.find_lease(request.lease);
    if (lease == nullptr)
        return false;
    std::optional<milliseconds> ttl;
    if (request.ttl)
        ttl = env_.settings.checked_ttl(*request.ttl);
    lease->extend(call, ttl);
    return true;
}

bool engine::route(call_id call, const wait_lost_command& request) {
    lease_calls* lease = operations_.find_lease(request.lease);
    if (lease != nullptr)
        lease->wait_lost(call, request.lease.entry);
    return lease != nullptr;
}

bool engine::route(call_id call, const release_command& request) {
    lease_calls* lease = operations_.find_lease(request.lease);
    if (lease != nullptr)
        lease->release(call, request.lease.entry);
    return lease != nullptr;
}

bool engine::route(call_id call, const transfer_command& request) {
    lease_calls* lease = operations_.find_lease(request.lease);
    if (lease == nullptr)
        return false;
    try {
        lease->transfer(call, request.successor, request.lifetime);
    } catch (const error&) {
        lease->release(no_call, request.lease.entry); // Its owner has already let go.
        throw;
    }
    return true;
}

bool engine::route(call_id /*call*/, const cancel_command& request) {
    if (std::erase(close_calls_, request.call) + std::erase(drain_calls_, request.call) != 0)
        operations_.complete({.call = request.call, .code = aborted()});
    else if (operation* own = operations_.find(request.call))
        own->cancel(request.call);
    else if (operation* lease = operations_.find(request.holding))
        lease->cancel(request.call);
    return true;
}

bool engine::route(call_id call, const drain_command& request) {
    const time_point deadline = deadline_after(now(), request.timeout);
    drain_calls_.push_back(call);
    if (stage_ == stage::closing)
        return true;
    stage_ends_ = std::min(stage_ends_, deadline);
    table_.end_tenures();
    if (std::exchange(stage_, stage::draining) == stage::open)
        operations_.tell_all(&operation::drain);
    return true;
}

bool engine::route(call_id call, const close_command& /*request*/) {
    close_calls_.push_back(call);
    if (stage_ != stage::closing)
        start_closing(aborted());
    return true;
}

void engine::start_closing(error_code if_locks_are_held) {
    may_withdraw_ = !operations_.holds_locks();
    if (!may_withdraw_)
        drain_result_ = if_locks_are_held;
    stage_ = stage::closing;
    stage_ends_ = now() + env_.settings.node_timeout;
    table_.end_tenures();
    operations_.tell_all(&operation::close);
}

void engine::finish_closing() {
    nodes_.shut_down();
    settle();
    for (const call_id call : std::exchange(close_calls_, {}))
        operations_.complete({.call = call});
    for (const call_id call : std::exchange(drain_calls_, {})) {
        operations_.complete(
            drain_result_
                ? failure(call, drain_result_, "some leases were still held, and are now lost")
                : outcome{.call = call});
    }
    stage_ = stage::closed;
}

void engine::connected(std::size_t link, std::string_view local_ip,
                       const std::optional<credentials>& login) {
    const bool is_first = !claims_.knows_ip();
    claims_.learn_ip(local_ip);
    if (is_first)
        nodes_.identify(claims_.new_value());
    nodes_.links()[link]->connected(login);
}

void engine::received(std::size_t link, std::string_view bytes) {
    nodes_.links()[link]->received(bytes);
    for (const hand_off& heard : std::exchange(nodes_.heard().hand_offs, {})) {
        if (operation* waiter = operations_.find(heard.notice.request.call))
            waiter->on_hand_off(heard);
    }
    for (heard_recall& heard : std::exchange(nodes_.heard().recalls, {}))
        on_recall(heard);
}

/// Answers the recall by setting its in-use key, or the other client's try would go on waiting for
/// a lock that is in use. That key is about one value, so it does no harm if the value has been
/// released.
void engine::on_recall(heard_recall& heard) {
    operation* holder = operations_.find(heard.call);
    if (holder == nullptr)
        return;
    holder->on_recall();
    nodes_.nodes_for(heard.key).start_on(
        heard.node, std::make_shared<claim>(claim{std::move(heard.in_use_key), "1"}),
        ask::fill{wire::queue_patience});
}

void engine::expire() {
    nodes_.on_deadline();
    operations_.alarms().ring_until(now());
}

bool engine::take_away(const name_filter& is_chosen) {
    bool is_any = false;
    operations_.tell_all([&](operation& each) { is_any = each.take_away(is_chosen) || is_any; });
    return is_any;
}

bool engine::flush() {
    if (closed())
        return false;
    const bool changed = nodes_.update();
    if (changed) {
        operations_.on_node_change();
        wake_sleepers();
        follow_clocks();
        repair_records();
    }
    settle();
    if (stage_ == stage::draining && (now() >= stage_ends_ || !operations_.holds_locks())) {
        start_closing(errc::timed_out);
        settle();
    }
    if (stage_ == stage::closing && (now() >= stage_ends_ || !nodes_.has_work())) {
        if (std::exchange(may_withdraw_, false)) {
            nodes_.withdraw_terms();
            stage_ends_ = now(); // After the driver has written that.
        } else {
            finish_closing();
        }
    }
    operations_.free_retired();
    return changed;
}

/// An operation may have seen an outage that began and ended between two calls of this. So they are
/// also woken whenever there is none.
void engine::wake_sleepers() {
    std::vector<std::optional<errc>> outages;
    for (const node_set* each : nodes_.quorums())
        outages.push_back(outage_of(*each));
    const bool is_any = std::ranges::any_of(outages, [](auto each) { return each.has_value(); });
    if (std::exchange(outages_, outages) != outages || !is_any)
        operations_.on_quorum_change();
}

/// A job sleeps until its tick by this machine's clock, so it must hear when the nodes' clocks have
/// moved against that. Readings also differ a little with the round trip.
void engine::follow_clocks() {
    constexpr milliseconds tolerance{20};
    clock_offsets_.resize(nodes_.quorums().size());
    for (auto known = clock_offsets_.begin(); const node_set* each : nodes_.quorums()) {
        const duration offset = calendar_now(*each).time_since_epoch() - now().time_since_epoch();
        if (offset > *known + tolerance || offset < *known - tolerance) {
            *known = offset;
            operations_.on_clock_change();
        }
        ++known;
    }
}

/// Starts a repair when a node has forgotten, and again when it votes, in case another node was
/// away the first time. The random delay lets one client do the work for all.
void engine::repair_records() {
    const node_set& listed = *nodes_.quorums().front();
    std::bitset<max_nodes> recovering;
    for (std::size_t node = 0; node != listed.size(); ++node)
        recovering[node] = listed[node].state() == node_state::recovering;
    if (std::exchange(recovering_, recovering) == recovering || listed.size() == 1 ||
        stage_ == stage::closing)
        return;
    if (operation* earlier = operations_.find(repairing_))
        earlier->cancel(repairing_);
    repairing_ = operations_.new_inner_call(no_call);
    const duration longest = std::min<duration>(env_.settings.max_ttl / 20, milliseconds{500});
    operations_.launch<record_repair>(repairing_, nodes_,
                                      env_.random.between(longest / 8, longest));
}

/// Sending can answer a round at once, which is news for its operation.
void engine::settle() {
    do {
        operations_.deliver_news();
        for (; room_.can_admit(); room_.waiting_to_attempt.pop_front()) {
            if (operation* next = operations_.find(room_.waiting_to_attempt.front()))
                next->on_admitted();
        }
        nodes_.flush();
    } while (operations_.has_news() || room_.can_admit());
}

time_point engine::deadline() const noexcept {
    if (closed())
        return never;
    return std::min({nodes_.deadline(), operations_.alarms().next(), stage_ends_});
}

time_point engine::idle_until() const noexcept {
    const auto votes = [](const node_status& node) { return node.state == node_state::voting; };
    return closed() || !std::ranges::all_of(statuses(), votes)
               ? deadline()
               : std::min(operations_.alarms().next(), stage_ends_);
}

} // namespace redlock::core
