#pragma once

// The operation behind client::async_with_lock.

#include <redlock/detail/call.hpp>
#include <redlock/error.hpp>
#include <redlock/lease.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/strand.hpp>

#include <exception>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace redlock::detail {

/// Why the work under `held` cannot count as protected, or null if it can.
std::exception_ptr loss_of(const lease& held);

/// `Value` is what the body returns, or nothing. Every step runs on one strand, because loss and
/// cancellation arrive while the body runs.
template <class Handler, class Body, class... Value>
class guarded_run : public std::enable_shared_from_this<guarded_run<Handler, Body, Value...>> {
public:
    guarded_run(Handler handler, Body body, const asio::any_io_executor& fallback)
        : strand_{asio::prefer(body_executor(handler, fallback),
                               asio::execution::outstanding_work_t::tracked)},
          handler_{std::move(handler), fallback},
          body_{std::move(body)} {}

    void start(const caller& from, command request) {
        // A closed client's executor may have run out of work, and would never run the strand.
        if (is_closed(from))
            return std::move(handler_).post(nullptr, std::tuple{aborted(), Value{}...});
        async_call<lease>(
            from, std::move(request),
            with_report(step([](guarded_run& self, const std::exception_ptr& failure, lease held) {
                self.run(failure, std::move(held));
            })));
    }

    void cancel(asio::cancellation_type type) {
        asio::post(strand_, [self = this->shared_from_this(), type] {
            self->cancelled_ = true;
            self->signal_.emit(type);
        });
    }

private:
    static std::exception_ptr aborted() {
        return to_exception({.code = asio::error::operation_aborted});
    }

    static asio::any_io_executor body_executor(const Handler& handler,
                                               const asio::any_io_executor& fallback) {
        if constexpr (is_future_executor<
                          asio::associated_executor_t<Handler, asio::any_io_executor>>)
            return fallback;
        else
            return asio::get_associated_executor(handler, fallback);
    }

    template <class Function>
    auto on_strand(Function function) {
        return asio::bind_executor(strand_,
                                   [self = this->shared_from_this(),
                                    function]<class... Arguments>(Arguments&&... arguments) {
                                       function(*self, std::forward<Arguments>(arguments)...);
                                   });
    }

    template <class Function>
    auto step(Function function) {
        return asio::bind_cancellation_slot(signal_.slot(), on_strand(function));
    }

    void run(const std::exception_ptr& failure, lease held) {
        lease_ = std::move(held);
        if (failure)
            return finish(failure, Value{}...);
        if (cancelled_)
            return release(aborted(), Value{}...);
        if (!lease_.valid())
            return release(loss_of(lease_), Value{}...);

        lease_.async_wait_lost(on_strand([](guarded_run& self, error_code released) {
            if (!released)
                self.signal_.emit(asio::cancellation_type::terminal);
        }));
        asio::co_spawn(
            strand_, [this] { return body_(lease_); },
            step([](guarded_run& self, const std::exception_ptr& thrown, Value... value) {
                self.signal_.slot().clear();
                const std::exception_ptr loss = loss_of(self.lease_);
                self.release(loss ? loss : thrown, std::move(value)...);
            }));
    }

    void release(const std::exception_ptr& failure, Value... value) {
        lease_.async_release(asio::bind_executor(
            strand_, [self = this->shared_from_this(), failure,
                      ... value = std::move(value)](error_code, release_status) mutable {
                self->finish(failure, std::move(value)...);
            }));
    }

    void finish(const std::exception_ptr& failure, Value... value) {
        const asio::any_io_executor running = strand_.get_inner_executor();
        std::move(handler_).post(&running, std::tuple{failure, std::move(value)...});
    }

    asio::strand<asio::any_io_executor> strand_;
    pending_handler<Handler> handler_;
    Body body_;
    lease lease_;
    asio::cancellation_signal signal_;
    bool cancelled_ = false;
};

template <class... Value>
struct initiate_guarded_run {
    template <class Handler, class Body>
    void operator()(Handler handler, const caller& from, command request, Body body) const {
        auto slot = asio::get_associated_cancellation_slot(handler);
        const auto run = std::make_shared<guarded_run<Handler, Body, Value...>>(
            std::move(handler), std::move(body), executor_of(from));
        if (slot.is_connected()) {
            slot.assign([weak = std::weak_ptr{run}](asio::cancellation_type type) {
                if (const auto running = weak.lock())
                    running->cancel(type);
            });
        }
        run->start(from, std::move(request));
    }
};

template <class Body, class Token>
auto async_guarded_run(caller from, command request, Body body, Token token) {
    using value = typename std::invoke_result_t<Body&, lease&>::value_type;
    if constexpr (std::is_void_v<value>) {
        return asio::async_initiate<Token, void(std::exception_ptr)>(
            initiate_guarded_run<>{}, token, std::move(from), std::move(request), std::move(body));
    } else {
        return asio::async_initiate<Token, void(std::exception_ptr, value)>(
            initiate_guarded_run<value>{}, token, std::move(from), std::move(request),
            std::move(body));
    }
}

/// It throws reports anyway.
template <class Body, class Token>
auto async_guarded_run(caller from, command request, Body body, with_report_t<Token> adapted) {
    return async_guarded_run(std::move(from), std::move(request), std::move(body),
                             std::move(adapted.token));
}

} // namespace redlock::detail
