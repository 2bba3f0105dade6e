#pragma once

#include <redlock/detail/reporting_handler.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <type_traits>
#include <utility>

namespace redlock {

template <class Token>
struct with_report_t {
    explicit constexpr with_report_t(Token inner) : token{std::move(inner)} {}

    Token token;
};

/// Replaces the `error_code` in a call's completion signature with a `std::exception_ptr` to a
/// `redlock::error`, so that coroutines and futures throw the whole report. It goes inside or
/// outside of other adapters alike.
template <class Token>
constexpr with_report_t<std::decay_t<Token>> with_report(Token&& token) {
    return with_report_t<std::decay_t<Token>>{std::forward<Token>(token)};
}

/// An error that is redirected is not thrown, whichever adapter comes first.
template <class Token>
    requires detail::redirects_error<std::decay_t<Token>>
constexpr std::decay_t<Token> with_report(Token&& token) {
    return std::forward<Token>(token);
}

/// What a call uses if it is given no token: it starts when it is awaited, and throws reports.
/// It is not `deferred`, which Boost 1.81 cannot await with an exception and a value.
using default_token_t = with_report_t<boost::asio::use_awaitable_t<>>;
inline constexpr default_token_t default_token{boost::asio::use_awaitable};

} // namespace redlock

template <class Token, class... Signatures>
class boost::asio::async_result<redlock::with_report_t<Token>, Signatures...>
    : public redlock::detail::return_type_of<
          async_result<Token, typename redlock::detail::reporting<Signatures>::type...>> {
public:
    template <class Initiation, class... Arguments>
    static auto initiate(Initiation&& start, redlock::with_report_t<Token> adapted,
                         Arguments&&... arguments) {
        return async_initiate<Token, typename redlock::detail::reporting<Signatures>::type...>(
            redlock::detail::reporting_initiation<std::decay_t<Initiation>>{
                std::forward<Initiation>(start)},
            adapted.token, std::forward<Arguments>(arguments)...);
    }
};
