#pragma once

// The handler behind with_report.

#include <redlock/error.hpp>
#include <redlock/report.hpp>

#include <boost/asio/associator.hpp>
#include <boost/asio/redirect_error.hpp>

#include <exception>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace redlock::detail {

namespace asio = boost::asio;

/// A completion signature with an exception in the place of its error code.
template <class Signature>
struct reporting {
    using type = Signature;
};

template <class... Values>
struct reporting<void(error_code, Values...)> {
    using type = void(std::exception_ptr, Values...);
};

/// From `as_tuple`.
template <class... Values>
struct reporting<void(std::tuple<error_code, Values...>)> {
    using type = void(std::tuple<std::exception_ptr, Values...>);
};

/// Whether a token is `redirect_error`, or an adapter around that.
template <class Token>
inline constexpr bool redirects_error = false;

template <template <class...> class Adapter, class Inner, class... Rest>
inline constexpr bool redirects_error<Adapter<Inner, Rest...>> =
    std::is_same_v<Adapter<Inner, Rest...>, asio::redirect_error_t<Inner>> ||
    redirects_error<Inner>;

/// Some of Asio's adapters need the `return_type` of the token inside them, if it has one.
template <class AsyncResult>
struct return_type_of {};

template <class AsyncResult>
    requires requires { typename AsyncResult::return_type; }
struct return_type_of<AsyncResult> {
    using return_type = typename AsyncResult::return_type;
};

/// Where a call leaves its report for a handler, or null.
using report_slot = std::shared_ptr<const report>*;

template <class Handler>
struct reporting_handler {
    template <class... Values>
    void operator()(error_code code, Values... values) {
        std::move(inner)(to_exception(code, cause.get()), std::move(values)...);
    }

    template <class... Values>
    void operator()(std::tuple<error_code, Values...> all) {
        std::apply(
            [&](error_code code, Values&... values) {
                std::move(inner)(std::tuple<std::exception_ptr, Values...>{
                    to_exception(code, cause.get()), std::move(values)...});
            },
            all);
    }

    template <class... Values>
    void operator()(Values... values) {
        std::move(inner)(std::move(values)...);
    }

    Handler inner;
    mutable std::shared_ptr<const report> cause{}; // Associators see only const handlers.
};

/// Asio's adapters pass any associator on to the handler that they wrap. So this one finds the
/// slot through all of them.
template <class Handler, class Candidate = report_slot>
struct associated_report_slot {
    using type = report_slot;

    static type get(const Handler& handler, const Candidate& none = {}) noexcept {
        using through_adapter = asio::associator<associated_report_slot, Handler, Candidate>;
        if constexpr (requires { typename through_adapter::type; })
            return through_adapter::get(handler, none);
        else
            return none;
    }
};

template <class Handler, class Candidate>
struct associated_report_slot<reporting_handler<Handler>, Candidate> {
    using type = report_slot;

    static type get(const reporting_handler<Handler>& handler, const Candidate& = {}) noexcept {
        return &handler.cause;
    }
};

/// It derives from the initiation to keep its executor, which `cancel_after` needs.
template <class Initiation>
struct reporting_initiation : Initiation {
    template <class Handler, class... Arguments>
    void operator()(Handler&& handler, Arguments&&... arguments) && {
        static_cast<Initiation&&>(*this)(
            reporting_handler<std::decay_t<Handler>>{std::forward<Handler>(handler)},
            std::forward<Arguments>(arguments)...);
    }

    template <class Handler, class... Arguments>
    void operator()(Handler&& handler, Arguments&&... arguments) const& {
        reporting_initiation{*this}(std::forward<Handler>(handler),
                                    std::forward<Arguments>(arguments)...);
    }
};

} // namespace redlock::detail

template <template <class, class> class Associator, class Handler, class Candidate>
struct boost::asio::associator<Associator, redlock::detail::reporting_handler<Handler>, Candidate>
    : Associator<Handler, Candidate> {
    using adapted = redlock::detail::reporting_handler<Handler>;

    static auto get(const adapted& handler) noexcept {
        return Associator<Handler, Candidate>::get(handler.inner);
    }

    static auto get(const adapted& handler, const Candidate& candidate) noexcept {
        return Associator<Handler, Candidate>::get(handler.inner, candidate);
    }
};
