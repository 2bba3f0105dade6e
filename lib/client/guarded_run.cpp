#include "client/guarded_run.hpp"

#include <redlock/detail/with_lock.hpp>
#include <redlock/error.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <exception>

namespace redlock::detail {

void throw_if_lost(const lease& held) {
    if (held.valid())
        return;
    if (report state = held.report(); state.code)
        throw error{std::move(state)};
}

asio::awaitable<void> guarded_run::run(const lease& held, body work) {
    const std::stop_callback on_loss{loss_token(held), [this] { cancel(); }};
    co_await asio::co_spawn(strand_, judge(held, std::move(work)),
                            asio::bind_cancellation_slot(signal_.slot(), asio::use_awaitable));
}

/// The lease is checked here, and not after `co_spawn` has completed: other handlers can run before
/// that, and a loss during them does not undo work that has ended.
asio::awaitable<void> guarded_run::judge(const lease& held, body work) {
    throw_if_lost(held);
    if (stop_.stop_requested()) // A cancellation before the start reached no handler.
        cancel();
    std::exception_ptr thrown;
    try {
        co_await work();
    } catch (...) {
        thrown = std::current_exception();
    }
    throw_if_lost(held);
    if (thrown)
        std::rethrow_exception(thrown);
}

void guarded_run::cancel(asio::cancellation_type type) {
    stop_.request_stop();
    asio::post(strand_, [self = shared_from_this(), type] { self->signal_.emit(type); });
}

} // namespace redlock::detail
