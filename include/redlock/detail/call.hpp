#pragma once

// Turns a function of the compiled library and a completion token into an asynchronous operation.

#include <redlock/detail/completion.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>
#include <redlock/with_report.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace redlock::core {
class lease_state;
} // namespace redlock::core

namespace redlock::detail {

/// Anything but the arguments that may come last in a call without a token.
template <class Token>
concept token = !std::same_as<std::remove_cvref_t<Token>, acquire_options> &&
                !std::convertible_to<Token, std::optional<interval>>;

/// What a client shares with its leases and pending calls. Null for an empty lease.
struct backend;

/// Who makes a call: a client, or one of its leases.
struct caller {
    std::shared_ptr<detail::backend> backend{};
    std::shared_ptr<core::lease_state> lease{};
};

asio::any_io_executor executor_of(const caller& from);

/// A handler, as the library takes it.
struct waiter {
    completion complete{};
    asio::cancellation_slot slot{};
};

/// Returns an outcome's code, and puts its report in the slot if there is one.
error_code take_error(const core::outcome& result, report_slot slot);

/// Takes the value that follows the error in a completion signature out of an outcome.
template <class Value>
Value take(core::outcome& result, caller& from);

template <class Handler, class... Value>
class call_completion {
public:
    using allocator_type = typename pending_handler<Handler>::allocator_type;

    call_completion(Handler handler, caller from)
        : handler_{std::move(handler), executor_of(from)}, from_{std::move(from)} {}

    [[nodiscard]] allocator_type get_allocator() const noexcept { return handler_.get_allocator(); }

    void operator()(core::outcome& result, const asio::any_io_executor* running) {
        const error_code code =
            take_error(result, associated_report_slot<Handler>::get(handler_.get()));
        std::move(handler_).post(
            running, std::tuple<error_code, Value...>{code, take<Value>(result, from_)...});
    }

private:
    pending_handler<Handler> handler_;
    caller from_;
};

/// The part of an initiation that adapters such as `cancel_after` look at.
struct initiation {
    using executor_type = asio::any_io_executor;

    // NOLINTNEXTLINE(bugprone-exception-escape): only for lack of memory.
    [[nodiscard]] executor_type get_executor() const noexcept { return executor_of(from); }

    caller from;
};

template <auto Start, class... Value>
struct initiate_call : initiation {
    template <class Handler, class... Arguments>
    void operator()(Handler handler, Arguments&&... arguments) const {
        const asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
        Start(from, waiter{call_completion<Handler, Value...>{std::move(handler), from}, slot},
              std::forward<Arguments>(arguments)...);
    }
};

/// `Start` takes the caller, the waiter and the arguments, which must own their contents.
template <auto Start, class... Value, class Token, class... Arguments>
auto async_call(const caller& from, Token token, Arguments&&... arguments) {
    return asio::async_initiate<Token, void(error_code, Value...)>(
        initiate_call<Start, Value...>{{from}}, token, std::forward<Arguments>(arguments)...);
}

} // namespace redlock::detail
