#pragma once

#include <redlock/client.hpp>
#include <redlock/lease.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <string>
#include <utility>

namespace redlock {

/// Chooses one leader among the candidates for a name. A term is a lease: it renews itself, tells
/// of its loss, and has a fence above that of every earlier term. The client must outlive it.
class election {
public:
    election(client& locks, name_view name) : locks_{&locks}, name_{name} {}

    /// Waits until this candidate leads. Observers see `options.task`, so put its address there.
    ///
    /// Completion: `void(error_code, lease)`. Errors and cancellation: as `client::async_acquire`.
    template <class Token = default_token_t>
    auto async_campaign(const acquire_options& options, Token&& token = Token{default_token}) {
        acquire_options fenced = options;
        fenced.fence = true;
        fenced.linger = {}; // Observers would go on seeing a leader that has resigned.
        return locks_->async_acquire(name_, fenced, std::forward<Token>(token));
    }

    template <detail::token Token = default_token_t>
    auto async_campaign(Token&& token = Token{default_token}) {
        return async_campaign({}, std::forward<Token>(token));
    }

    /// Ends a term, so that the next candidate need not wait for it to expire.
    ///
    /// Completion, errors and cancellation: as `lease::async_release`.
    template <class Token = default_token_t>
    auto async_resign(lease& term, Token&& token = Token{default_token}) {
        return term.async_release(std::forward<Token>(token));
    }

    /// Waits for a change of leader. Start with an empty report, and then pass each result back.
    ///
    /// Completion: `void(error_code, report)`, whose `holder` is the leader, if there is one.
    /// Errors and cancellation: as `client::async_observe`.
    template <class Token = default_token_t>
    auto async_observe(const report& known, Token&& token = Token{default_token}) {
        return locks_->async_observe(name_, known, std::forward<Token>(token));
    }

private:
    client* locks_;
    std::string name_;
};

} // namespace redlock
