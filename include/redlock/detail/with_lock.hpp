#pragma once

// The part of client::async_with_lock that depends on the types of the body and the handler.

#include <redlock/detail/call.hpp>
#include <redlock/detail/saved_options.hpp>
#include <redlock/lease.hpp>
#include <redlock/name_list.hpp>

#include <boost/asio/awaitable.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace redlock::detail {

/// A body, and the handler that gets its result.
class locked_work {
public:
    locked_work() = default;
    locked_work(const locked_work&) = delete;
    locked_work& operator=(const locked_work&) = delete;
    virtual ~locked_work() = default;

    virtual asio::awaitable<void> run(lease& held) = 0;
    virtual void complete(std::exception_ptr failure, const asio::any_io_executor* running) = 0;
};

void start_with_lock(const caller& from, name_list names, saved_options options,
                     std::unique_ptr<locked_work> work, const asio::any_io_executor& executor,
                     asio::cancellation_slot slot);

/// Throws a lease's report if it has been lost. One that was released is no error: its owner knows
/// what ran without the lock.
void throw_if_lost(const lease& held);

/// `Value` is what the body returns, or nothing.
template <class Handler, class Body, class... Value>
class typed_work final : public locked_work {
public:
    typed_work(Handler handler, Body body, const asio::any_io_executor& fallback)
        : handler_{std::move(handler), fallback}, body_{std::move(body)} {}

    asio::awaitable<void> run(lease& held) override {
        if constexpr (sizeof...(Value) == 0)
            co_await body_(held);
        else
            result_.emplace(co_await body_(held));
    }

    void complete(std::exception_ptr failure, const asio::any_io_executor* running) override {
        if (!result_)
            result_.emplace();
        std::move(handler_).post(
            running, std::tuple_cat(std::tuple{std::move(failure)}, std::move(*result_)));
    }

private:
    pending_handler<Handler> handler_;
    Body body_;
    std::optional<std::tuple<Value...>> result_;
};

template <class... Value>
struct initiate_with_lock : initiation {
    template <class Handler, class Body>
    void operator()(Handler handler, name_list names, saved_options options, Body body) const {
        const asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
        const asio::any_io_executor fallback = executor_of(from);
        asio::any_io_executor executor = executor_of(from);
        if constexpr (has_own_queue<asio::associated_executor_t<Handler, asio::any_io_executor>>)
            executor = asio::get_associated_executor(handler, fallback);
        start_with_lock(from, std::move(names), std::move(options),
                        std::make_unique<typed_work<Handler, Body, Value...>>(
                            std::move(handler), std::move(body), fallback),
                        executor, slot);
    }
};

template <class Body, class Token>
auto async_with_lock(const caller& from, name_list names, saved_options options, Body body,
                     Token token) {
    const auto initiate = [&]<class... Value>(std::type_identity<Value>...) {
        return asio::async_initiate<Token, void(std::exception_ptr, Value...)>(
            initiate_with_lock<Value...>{{from}}, token, std::move(names), std::move(options),
            std::move(body));
    };
    using result = typename std::invoke_result_t<Body&, lease&>::value_type;
    if constexpr (std::is_void_v<result>)
        return initiate();
    else
        return initiate(std::type_identity<result>{});
}

} // namespace redlock::detail
