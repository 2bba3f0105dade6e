#pragma once

#include <redlock/detail/messages.hpp>

#include <boost/asio/any_io_executor.hpp>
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

/// Such an executor runs things inline, or else on Asio's system thread pool.
template <class Executor>
inline constexpr bool is_future_executor =
    same_template<Executor, asio::associated_executor_t<asio::async_result<
                                asio::use_future_t<>, void()>::completion_handler_type>>;

/// A completion handler whose executor is kept busy until it has run.
template <class Handler>
class pending_handler {
public:
    pending_handler(Handler handler, const asio::any_io_executor& fallback)
        : handler_{std::move(handler)}, work_{asio::get_associated_executor(handler_, fallback)} {}

    /// Never runs the handler inline: user code that blocks would stall every renewal. `running`
    /// is an executor that is known to be running, if there is one.
    template <class... Arguments>
    void post(const asio::any_io_executor* running, std::tuple<Arguments...> arguments) && {
        auto invoke = [handler = std::move(handler_), arguments = std::move(arguments)]() mutable {
            asio::get_associated_cancellation_slot(handler).clear();
            std::apply(std::move(handler), std::move(arguments));
        };
        // Posting to it would start that pool.
        if constexpr (is_future_executor<executor_type>) {
            if (running != nullptr) {
                asio::post(*running,
                           [work = std::move(work_), invoke = std::move(invoke)]() mutable {
                               asio::dispatch(work.get_executor(), std::move(invoke));
                           });
                return;
            }
        }
        asio::post(work_.get_executor(), std::move(invoke));
    }

private:
    using executor_type = asio::associated_executor_t<Handler, asio::any_io_executor>;

    Handler handler_;
    executor_work<executor_type> work_;
};

/// The compiled library's view of a caller who awaits an outcome.
class completion {
public:
    completion() = default;
    completion(const completion&) = delete;
    completion& operator=(const completion&) = delete;
    virtual ~completion() = default;

    virtual void complete(outcome result, const asio::any_io_executor* running) = 0;
};

} // namespace redlock::detail
