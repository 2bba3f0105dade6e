#include <redlock/lease.hpp>

#include "client/submit.hpp"
#include "common/refusal.hpp"
#include "core/locks/lease_state.hpp"
#include "net/backend.hpp"
#include "wire/lock_value.hpp"

#include <redlock/error.hpp>

namespace redlock {
namespace detail {
namespace {

core::lease_id id_of(const caller& from) noexcept {
    return from.lease ? from.lease->id() : core::lease_id{};
}

/// The lease is invalid first, and its work is told: once the request is sent, another client may
/// hold the lock.
void end_lease(const caller& from, core::command request, waiter awaiting) {
    if (from.lease)
        from.lease->give_up();
    if (!from.lease || is_inherited(from) || !from.lease->end_signal().stop_possible())
        return submit(from, std::move(request), std::move(awaiting), irreversible);
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a callback may destroy `from`.
    const caller kept = from;
    kept.lease->end_signal().request_stop();
    submit(kept, std::move(request), std::move(awaiting), irreversible);
}

std::stop_token token_of(const caller& from, bool is_valid, core::stop_on event) {
    if (!is_valid) {
        const std::stop_source stopped;
        stopped.request_stop();
        return stopped.get_token();
    }
    const auto [source, is_new] = from.lease->signal(event);
    if (is_new) {
        // Not posted, so that it also comes when the client's execution context is destroyed.
        auto on_end = [signal = source, event](const core::outcome& result, auto /*running*/) {
            if (event == core::stop_on::any_end || result.code != aborted())
                signal.request_stop();
        };
        start_wait_lost(from, {std::move(on_end)});
    }
    return source.get_token();
}

} // namespace

void start_extend(const caller& from, waiter awaiting, std::optional<interval> ttl) {
    submit(from, core::extend_command{id_of(from), ttl}, std::move(awaiting), irreversible);
}

void start_wait_lost(const caller& from, waiter awaiting) {
    submit(from, core::wait_lost_command{id_of(from)}, std::move(awaiting));
}

void start_release(const caller& from, waiter awaiting) {
    end_lease(from, core::release_command{id_of(from)}, std::move(awaiting));
}

void start_release_after(const caller& from, waiter awaiting, interval delay) {
    end_lease(from, core::transfer_command{id_of(from), key_kind::record, delay},
              std::move(awaiting));
}

void start_export(const caller& from, waiter awaiting) {
    end_lease(from, core::transfer_command{id_of(from), key_kind::exported, {}},
              std::move(awaiting));
}

std::stop_token loss_token(const lease& held) {
    return token_of(held.self_, held.valid(), core::stop_on::loss);
}

template <>
lease take<lease>(core::outcome& result, caller& from) {
    lease taken;
    taken.self_ = {std::move(from.backend), std::move(result.lease)};
    taken.refusal_ = result.code && !result.report
                         ? std::make_shared<report>(report{.code = result.code})
                         : result.report;
    return taken;
}

template <>
release_status take<release_status>(core::outcome& result, caller& /*from*/) {
    return result.release;
}

template <>
std::string take<std::string>(core::outcome& result, caller& /*from*/) {
    return std::move(result.exported);
}

} // namespace detail

lease& lease::operator=(lease&& other) noexcept {
    lease replaced{std::move(other)};
    std::swap(self_, replaced.self_);
    std::swap(refusal_, replaced.refusal_);
    return *this;
}

lease::~lease() {
    release();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only for lack of memory.
void lease::release() noexcept {
    if (self_.lease && !self_.lease->is_given_up())
        detail::start_release(self_, {});
}

bool lease::valid() const noexcept {
    return remaining() > std::chrono::nanoseconds::zero();
}

std::chrono::nanoseconds lease::remaining() const noexcept {
    if (!self_.lease || detail::is_inherited(self_))
        return {};
    return self_.lease->remaining(self_.backend->steady_now());
}

std::uint64_t lease::fence() const noexcept {
    return self_.lease ? self_.lease->fence() : 0;
}

std::uint64_t lease::fence(std::string_view of_name) const noexcept {
    return self_.lease ? self_.lease->fence(of_name) : 0;
}

std::string_view lease::name() const noexcept {
    if (self_.lease)
        return self_.lease->name();
    return refusal_ ? std::string_view{refusal_->name} : std::string_view{};
}

std::stop_token lease::stop_token() const {
    return detail::token_of(self_, valid(), core::stop_on::any_end);
}

report lease::report() const {
    if (!self_.lease)
        return refusal_ ? *refusal_ : redlock::report{};
    if (detail::is_inherited(self_))
        return {.code = errc::forked, .name = std::string{name()}};
    // In this order: the engine records a loss before it ends the validity.
    const std::chrono::nanoseconds left = remaining();
    if (const auto loss = self_.lease->loss())
        return *loss;

    redlock::report won{.name = std::string{name()}};
    if (left > std::chrono::nanoseconds::zero()) {
        won.holder = wire::read_value(self_.lease->value());
        won.holder->expires_in = std::chrono::floor<std::chrono::milliseconds>(left);
    } else if (!self_.lease->is_given_up()) {
        won.code = errc::lost;
        won.detail = "its validity ran out";
    }
    const std::scoped_lock guard{self_.backend->statuses_mutex};
    for (const core::node_status& node : self_.backend->statuses) {
        if (node.partitions.none() || node.partitions[wire::partition_of(self_.lease->key())])
            won.nodes.push_back({node.address, self_.lease->votes()[won.nodes.size()]});
    }
    return won;
}

} // namespace redlock
