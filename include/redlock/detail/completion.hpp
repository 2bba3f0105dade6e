#pragma once

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/use_future.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

namespace redlock::core {
struct outcome;
} // namespace redlock::core

namespace redlock::detail {

namespace asio = boost::asio;

/// Boost 1.81's `executor_work_guard` does not compile for a strand of `any_io_executor`.
template <class Executor>
class tracked_executor {
public:
    explicit tracked_executor(const Executor& executor)
        : tracked_{asio::prefer(executor, asio::execution::outstanding_work_t::tracked)} {}

    [[nodiscard]] const auto& get_executor() const noexcept { return tracked_; }

private:
    std::decay_t<typename asio::prefer_result<const Executor&,
                                              asio::execution::outstanding_work_t::tracked_t>::type>
        tracked_;
};

template <class Executor>
using executor_work =
    std::conditional_t<asio::execution::is_executor<Executor>::value, tracked_executor<Executor>,
                       asio::executor_work_guard<Executor>>;

template <class Left, class Right>
inline constexpr bool same_template = false;

template <template <class...> class Template, class... Left, class... Right>
inline constexpr bool same_template<Template<Left...>, Template<Right...>> = true;

/// The executor of a `use_future` handler runs things inline, or else on Asio's system thread pool.
template <class Executor>
inline constexpr bool is_future_executor =
    same_template<Executor, asio::associated_executor_t<asio::async_result<
                                asio::use_future_t<>, void()>::completion_handler_type>>;

/// Whether work can be posted to it. Asio's type-erased executor for handlers can only dispatch.
template <class Executor>
inline constexpr bool has_own_queue =
    !is_future_executor<Executor> && !std::is_same_v<Executor, asio::any_completion_executor>;

/// For a handler whose executor has no queue, when no other executor is known to be running.
const asio::any_io_executor& last_resort();

/// Asio takes the result of `bind_allocator` to have an executor too, and dispatches a second time.
template <class Allocator, class Function>
struct with_allocator {
    using allocator_type = Allocator;

    with_allocator(const Allocator& allocator, Function function)
        : allocator_{allocator}, function_{std::move(function)} {}

    [[nodiscard]] Allocator get_allocator() const noexcept { return allocator_; }
    void operator()() { function_(); }

private:
    [[no_unique_address]] Allocator allocator_;
    Function function_;
};

/// A completion handler whose executor is kept busy until it has run.
template <class Handler>
class pending_handler {
public:
    using allocator_type = asio::associated_allocator_t<Handler>;

    pending_handler(Handler handler, const asio::any_io_executor& fallback)
        : handler_{std::move(handler)}, work_{asio::get_associated_executor(handler_, fallback)} {}

    [[nodiscard]] const Handler& get() const noexcept { return handler_; }
    [[nodiscard]] allocator_type get_allocator() const noexcept {
        return asio::get_associated_allocator(handler_);
    }

    /// Never runs the handler inline: user code that blocks would stall every renewal. `running`
    /// is an executor that is known to be running, if there is one.
    template <class... Arguments>
    void post(const asio::any_io_executor* running, std::tuple<Arguments...> arguments) && {
        const allocator_type allocator = get_allocator();
        auto invoke = with_allocator(
            allocator, [handler = std::move(handler_), arguments = std::move(arguments)]() mutable {
                asio::get_associated_cancellation_slot(handler).clear();
                std::apply(std::move(handler), std::move(arguments));
            });
        if constexpr (has_own_queue<executor_type>) {
            asio::post(work_.get_executor(), std::move(invoke));
        } else {
            auto dispatch = [work = std::move(work_), invoke = std::move(invoke)]() mutable {
                asio::dispatch(work.get_executor(), std::move(invoke));
            };
            asio::post(running != nullptr ? *running : last_resort(),
                       with_allocator(allocator, std::move(dispatch)));
        }
    }

private:
    using executor_type = asio::associated_executor_t<Handler, asio::any_io_executor>;

    Handler handler_;
    executor_work<executor_type> work_;
};

/// The compiled library's view of a caller who awaits an outcome. The second argument is for
/// `pending_handler::post`. In Boost 1.81 it must not be move-assigned, which never returns.
using completion = asio::any_completion_handler<void(core::outcome&, const asio::any_io_executor*)>;

} // namespace redlock::detail
