#pragma once

#include <type_traits>
#include <utility>

namespace redlock {

template <class Token>
struct with_report_t {
    Token token;
};

/// Replaces the `error_code` in a call's completion signature with a `std::exception_ptr` to a
/// `redlock::error`, so that coroutines and futures throw the whole report. It must be the
/// outermost adapter of the token.
template <class Token>
with_report_t<std::decay_t<Token>> with_report(Token&& token) {
    return {std::forward<Token>(token)};
}

} // namespace redlock
