#pragma once

// Turns a command and a completion token into an asynchronous operation.

#include <redlock/detail/completion.hpp>
#include <redlock/detail/messages.hpp>
#include <redlock/with_report.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/cancellation_type.hpp>

#include <exception>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace redlock::detail {

/// What a client shares with its leases and pending calls. Null for an empty lease.
struct backend;

/// Who makes a call: a client, or one of its leases.
struct caller {
    std::shared_ptr<detail::backend> backend{};
    std::shared_ptr<core::grant> grant{};
};

asio::any_io_executor executor_of(const caller& from);
bool is_closed(const caller& from);
call_id next_call_id(const caller& from) noexcept;
lease_id lease_of(const caller& from) noexcept;
void submit(const caller& from, call_id call, command request, std::unique_ptr<completion> waiter);
std::exception_ptr to_exception(const outcome& result);

/// Takes the value that follows the error in a completion signature out of an outcome.
template <class Value>
Value take(outcome& result, caller& from);

template <class Handler, class Error, class... Value>
class handler_completion final : public completion {
public:
    handler_completion(Handler handler, caller from)
        : handler_{std::move(handler), executor_of(from)}, from_{std::move(from)} {}

    void complete(outcome result, const asio::any_io_executor* running) override {
        std::move(handler_).post(
            running, std::tuple<Error, Value...>{error_of(result), take<Value>(result, from_)...});
    }

private:
    static Error error_of(const outcome& result) {
        if constexpr (std::is_same_v<Error, error_code>)
            return result.code;
        else
            return to_exception(result);
    }

    pending_handler<Handler> handler_;
    caller from_;
};

template <class Error, class... Value>
struct initiate_call {
    template <class Handler>
    void operator()(Handler handler, const caller& from, command request) const {
        const call_id call = next_call_id(from);
        if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
            // By id, so a signal that comes after completion finds nothing to cancel.
            slot.assign([from, call](asio::cancellation_type) {
                submit(from, no_call, cancel_command{call, lease_of(from).holding}, nullptr);
            });
        }
        submit(from, call, std::move(request),
               std::make_unique<handler_completion<Handler, Error, Value...>>(std::move(handler),
                                                                              from));
    }
};

template <class... Value, class Token>
auto async_call(caller from, command request, Token token) {
    return asio::async_initiate<Token, void(error_code, Value...)>(
        initiate_call<error_code, Value...>{}, token, std::move(from), std::move(request));
}

template <class... Value, class Token>
auto async_call(caller from, command request, with_report_t<Token> adapted) {
    return asio::async_initiate<Token, void(std::exception_ptr, Value...)>(
        initiate_call<std::exception_ptr, Value...>{}, adapted.token, std::move(from),
        std::move(request));
}

} // namespace redlock::detail
