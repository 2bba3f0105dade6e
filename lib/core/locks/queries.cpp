#include "core/locks/queries.hpp"

#include "core/nodes/diagnosis.hpp"
#include "wire/journal.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace redlock::core {

void inspection::start() {
    if (servers_->is_undecided())
        return await_node_change();
    nodes_ = &servers_->nodes_for(key_);
    ask_nodes();
}

revocation::revocation(scheduler& owner, call_id id, const topology& servers, claim_source& claims,
                       std::string key, break_options options)
    : inspection{owner, id, servers, std::move(key)}, claims_{&claims}, asked_{options.force, {}} {
    if (options.free_within)
        asked_.longest =
            std::chrono::ceil<milliseconds>(checked_length("free_within", *options.free_within));
}

void revocation::ask_nodes() {
    if (nodes().is_starting())
        return await_node_change();
    if (asked_.longest != milliseconds{} && asked_.longest < nodes().longest_ttl()) {
        complete(id(),
                 {.code = errc::invalid_option,
                  .detail = fmt::format("free_within is {:g} s, but a holder may go on for the "
                                        "max_ttl in use, which is {:g} s",
                                        interval{asked_.longest}.count(),
                                        interval{nodes().longest_ttl()}.count())},
                 errc::invalid_option);
        return retire();
    }
    await(nodes().start(claim_source::new_claim(key(), key_kind::tombstone, claims_->new_value()),
                        asked_));
}

void inspection::on_progress(round& from, std::size_t /*node*/) {
    if (from.answers().count(answer::pending) != 0)
        return;
    const std::optional<errc> cause = obstacle(from.answers());
    const error_code code = cause ? error_code{*cause} : error_code{};
    report seen = describe(*nodes_, from, code);
    // Keys on a minority are no lease, unless other nodes may have forgotten theirs.
    if (from.answers().has_quorum(answer::absent))
        seen.holder.reset();
    if (!code && seen.holder)
        seen.code = errc::busy;
    on_seen(std::move(seen), code);
}

void inspection::on_seen(report seen, error_code code) {
    complete(id(), std::move(seen), code);
    retire();
}

void revocation::on_seen(report seen, error_code code) {
    if (seen.holder && may_linger(*seen.holder)) // Or it starts new leases until it renews.
        nodes().recall(key(), *seen.holder);
    if (!code && seen.holder && !asked_.force &&
        !seen.holder->value.starts_with(wire::format_tag)) {
        code = errc::busy;
        seen.detail = "another library's lock is broken only by force";
    }
    // Notes in the journal that each record is void. Otherwise a repair would copy it back from a
    // node that the break has missed.
    std::set<std::string> voids;
    milliseconds longest{};
    for (const node_report& node : seen.nodes) {
        if (node.holder && node.holder->kind == key_kind::record) {
            voids.insert(
                wire::write_fact({.stage = wire::stage::voided, .value = node.holder->value}));
            longest = std::max(longest, node.holder->expires_in + config().max_ttl);
        }
    }
    if (!voids.empty())
        await(nodes().start(key(), ask::append{longest, {voids.begin(), voids.end()}}));
    if (voids.empty() || code)
        return inspection::on_seen(std::move(seen), code);
    before_ = std::move(seen);
}

void revocation::on_progress(round& from, std::size_t node) {
    if (!from.asks<ask::append>())
        return inspection::on_progress(from, node);
    if (from.answers().tally() == verdict::won)
        inspection::on_seen(std::move(before_), {});
    else if (const std::optional<errc> cause = obstacle(from.answers()))
        inspection::on_seen(describe(nodes(), from, *cause), *cause);
}

void inspection::cancel(call_id /*call*/) {
    complete(id(),
             round_.get() != nullptr ? describe(*nodes_, *round_.get(), aborted())
                                     : report{.code = aborted()},
             aborted());
    retire();
}

void observation::start() {
    if (servers_->is_undecided())
        return await_node_change();
    nodes_ = &servers_->nodes_for(key_);
    round_ = watch(nodes_->inspect(key_));
}

void observation::on_progress(round& from, std::size_t /*node*/) {
    const answers& given = from.answers();
    const std::optional<errc> cause = obstacle(given);
    const bool permanent = cause && is_permanent(*cause);
    report seen = describe(*nodes_, from, cause && permanent ? error_code{*cause} : error_code{});

    // A key on a minority may be an attempt that fails, so it says nothing either way.
    const bool on_quorum = holder_has_quorum(seen);
    const bool certain = on_quorum || given.has_quorum(answer::absent);
    if (!on_quorum || (seen.holder && seen.holder->kind > key_kind::shared))
        seen.holder.reset();

    if (permanent || (certain && known_value_ != (seen.holder ? seen.holder->value : ""))) {
        const error_code code = seen.code;
        complete(id(), std::move(seen), code);
        retire();
    } else if (certain || given.count(answer::pending) == 0) {
        from.report_to(nullptr);
        wake_at(now() + milliseconds{200});
    }
}

void observation::cancel(call_id /*call*/) {
    complete(id(), {.code = aborted(), .name = std::string{config().name_of(key_)}}, aborted());
    retire();
}

void queue_query::start() {
    if (servers_->is_undecided())
        return await_node_change();
    constexpr std::int64_t most_waiters = 1000;
    round_ = watch(servers_->nodes_for(key_).start(key_ + std::string{wire::queue_suffix},
                                                   ask::range{0, most_waiters - 1}));
}

/// A waiter is in the queues of a quorum, so any quorum has it. Its ticket is when it came.
void queue_query::on_progress(round& from, std::size_t /*node*/) {
    if (from.answers().count(answer::pending) != 0)
        return;
    if (const std::optional<errc> cause = obstacle(from.answers()))
        return fail(*cause);
    std::map<std::string, std::int64_t> tickets;
    for (const node_detail& said : from.details()) {
        for (auto& [value, ticket] : wire::read_range(said.scanned).members) {
            std::int64_t& largest = tickets[std::move(value)];
            largest = std::max(largest, ticket);
        }
    }
    std::vector<holder> waiters;
    for (const auto& [value, ticket] : tickets) {
        if (ticket <= 0 || std::cmp_greater(ticket, wire::fence_limit)) // A holder's repair.
            continue;
        waiters.push_back(wire::read_value(value));
        waiters.back().acquired_at =
            decltype(holder::acquired_at){std::chrono::microseconds{ticket}};
    }
    std::ranges::sort(waiters, {},
                      [](const holder& each) { return std::tie(each.acquired_at, each.value); });
    complete({.call = id(), .found = std::move(waiters)});
    retire();
}

void queue_query::fail(error_code code) {
    report why = round_.get() != nullptr ? describe(servers_->nodes_for(key_), *round_.get(), code)
                                         : report{.code = code};
    why.name = config().name_of(key_);
    complete(id(), std::move(why), code);
    retire();
}

const node_set& readiness::least_ready() const {
    return **std::ranges::max_element(servers_->quorums(), {}, [](const node_set* each) {
        const answers states = current_answers(*each);
        return std::pair{obstacle(states).has_value(), states.tally() != verdict::won};
    });
}

void readiness::start() {
    const answers states = current_answers(least_ready());
    const std::optional<errc> cause = obstacle(states);
    if (states.tally() == verdict::won)
        return finish({});
    if ((cause == errc::misconfigured && !servers_->is_undecided()) || now() >= deadline_)
        return finish(cause.value_or(errc::timed_out));
    wake_at(deadline_);
    await_node_change();
}

void readiness::cancel(call_id /*call*/) {
    finish(aborted());
}

void readiness::finish(error_code code) {
    const node_set& nodes = least_ready();
    complete(id(), describe(nodes, current_answers(nodes), code), code);
    retire();
}

} // namespace redlock::core
