#include <redlock/detail/call.hpp>

#include "core/engine.hpp"
#include "core/grant.hpp"
#include "net/backend.hpp"

#include <redlock/client.hpp>
#include <redlock/error.hpp>
#include <redlock/lease.hpp>

#include <boost/asio/system_executor.hpp>

namespace redlock::detail {

asio::any_io_executor executor_of(const caller& from) {
    return from.backend ? from.backend->inbox.executor() : asio::system_executor{};
}

bool is_closed(const caller& from) {
    return !from.backend || from.backend->inbox.closed();
}

call_id next_call_id(const caller& from) noexcept {
    return from.backend ? from.backend->last_call.fetch_add(1, std::memory_order_relaxed) + 1
                        : no_call;
}

lease_id lease_of(const caller& from) noexcept {
    return from.grant ? from.grant->id() : lease_id{};
}

void submit(const caller& from, call_id call, command request, std::unique_ptr<completion> waiter) {
    // Before the engine can send the release, after which another client may hold the lock.
    if (from.grant && (std::holds_alternative<release_command>(request) ||
                       std::holds_alternative<bequeath_command>(request)))
        from.grant->surrender();

    net::letter next{call, std::move(request), std::move(waiter)};
    if ((!from.backend || !from.backend->inbox.push(next)) && next.waiter)
        next.waiter->complete(core::engine::answer_too_late(call, next.request), nullptr);
}

std::exception_ptr to_exception(const outcome& result) {
    if (!result.code)
        return nullptr;
    return std::make_exception_ptr(
        error{result.report ? *result.report : report{.code = result.code}});
}

std::exception_ptr loss_of(const lease& held) {
    // A body may release early, and then knows what it ran without the lock.
    const report state = held.valid() ? report{} : held.report();
    return state.code ? std::make_exception_ptr(error{state}) : nullptr;
}

template <>
lease take<lease>(outcome& result, caller& from) {
    lease taken;
    taken.self_ = {std::move(from.backend), std::move(result.grant)};
    taken.refusal_ = result.report;
    return taken;
}

template <>
report take<report>(outcome& result, caller& /*from*/) {
    return *result.report;
}

template <>
release_status take<release_status>(outcome& result, caller& /*from*/) {
    return result.release;
}

template <>
std::string take<std::string>(outcome& result, caller& /*from*/) {
    return result.texts.empty() ? std::string{} : std::move(result.texts.front());
}

template <>
std::vector<std::string> take<std::vector<std::string>>(outcome& result, caller& /*from*/) {
    return std::move(result.texts);
}

} // namespace redlock::detail
