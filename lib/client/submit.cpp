#include "client/submit.hpp"

#include "common/fork.hpp"
#include "core/locks/lease_state.hpp"
#include "net/backend.hpp"
#include "net/driver.hpp"
#include "net/system.hpp"

#include <redlock/error.hpp>

namespace redlock::detail {
namespace {

void refuse_in_child(const caller& from, completion& waiting) {
    try {
        from.backend->inbox.wake(); // So that the driver ends its waits.
    } catch (const error&) { // NOLINT(bugprone-empty-catch): a blocking client's loop is gone.
    }
    core::outcome refused{.code = errc::forked};
    if (waiting)
        waiting(refused, nullptr);
}

} // namespace

bool is_inherited(const caller& from) noexcept {
    return from.backend && from.backend->inbox.home().is_inherited();
}

asio::any_io_executor executor_of(const caller& from) {
    asio::any_io_executor own = from.backend ? from.backend->inbox.executor() : nullptr;
    if (!own)
        return net::last_resort_executor();
    return own;
}

const asio::any_io_executor& last_resort() {
    return net::last_resort_executor();
}

void submit(const caller& from, core::command request, waiter awaiting,
            asio::cancellation_type heeded) {
    if (is_inherited(from))
        return refuse_in_child(from, awaiting.complete);

    core::call_id call = core::no_call;
    if (awaiting.complete && from.backend)
        call = from.backend->last_call.fetch_add(1, std::memory_order_relaxed) + 1;
    if (awaiting.slot.is_connected()) {
        // By id, so a signal that comes after completion finds nothing to cancel.
        awaiting.slot.assign([from, call, heeded](asio::cancellation_type given) {
            const core::call_id holding = from.lease ? from.lease->id().holding : core::no_call;
            if (heeds(heeded, given))
                submit(from, core::cancel_command{call, holding});
        });
    }
    net::submission next{call, std::move(request), std::move(awaiting.complete)};
    if (!from.backend || !from.backend->inbox.push(next))
        net::answer_too_late(next, nullptr);
}

error_code take_error(const core::outcome& result, report_slot slot) {
    if (slot != nullptr)
        *slot = result.report;
    return result.code;
}

} // namespace redlock::detail
