#include <redlock/blocking_client.hpp>

#include "recipes/shared_loop.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/post.hpp>

#include <optional>
#include <tuple>
#include <variant>

namespace redlock {

namespace asio = boost::asio;

class blocking_client::loop {
public:
    explicit loop(const client_options& options) : locks_{executor_, options} {}
    loop(const loop&) = delete;
    loop& operator=(const loop&) = delete;

    ~loop() { // NOLINT(bugprone-exception-escape): only for lack of memory.
        locks_.async_close([](error_code) {});
        events_.join();
    }

    client& locks() noexcept { return locks_; }
    [[nodiscard]] bool is_inherited() const noexcept { return events_.is_inherited(); }

    /// Gives `start` a completion token, and waits for the call that it makes.
    template <class Result = std::monostate, class Start>
    Result await(const Start& start, const std::stop_token& stop = {}) {
        detail::shared_loop::call call{events_};
        Result result{};
        std::exception_ptr failure;
        const auto signal =
            stop.stop_possible() ? std::make_shared<asio::cancellation_signal>() : nullptr;
        const auto on_stop = [&] {
            asio::post(executor_, [signal] { signal->emit(asio::cancellation_type::terminal); });
        };
        std::optional<std::stop_callback<decltype(on_stop)>> cancel;
        auto on_done = [&](std::exception_ptr thrown, auto... value) {
            failure = std::move(thrown);
            ((result = std::move(value)), ...);
            call.finish();
        };
        call.run([&] {
            // Bound to this loop, since the call may be on a lease that is not this client's.
            start(with_report(
                asio::bind_cancellation_slot(signal ? signal->slot() : asio::cancellation_slot{},
                                             asio::bind_executor(executor_, std::move(on_done)))));
            cancel.emplace(stop, on_stop);
        });
        if (failure)
            std::rethrow_exception(failure);
        return result;
    }

private:
    detail::shared_loop events_;
    asio::any_io_executor executor_ = events_.get_executor();
    client locks_;
};

blocking_client::blocking_client(const client_options& options)
    : loop_{std::make_unique<loop>(options)} {}

blocking_client::~blocking_client() {
    if (loop_->is_inherited()) // Its thread was not copied, and may have held any of its mutexes.
        std::ignore = loop_.release();
}

blocking_client::scoped_lease::scoped_lease(blocking_client& owner, name_list names,
                                            const acquire_options& options,
                                            const std::stop_token& stop)
    : locks{&owner},
      held{names.names.size() == 1 ? owner.acquire(names.names.front(), options, stop)
                                   : owner.acquire_all(std::move(names), options, stop)} {}

blocking_client::scoped_lease::~scoped_lease() {
    try {
        locks->release(held);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): its destructor releases too.
    }
}

client& blocking_client::async() noexcept {
    return loop_->locks();
}

lease blocking_client::acquire(name_view name, const acquire_options& options,
                               const std::stop_token& stop) {
    return loop_->await<lease>(
        [&](auto done) { async().async_acquire(name, options, std::move(done)); }, stop);
}

lease blocking_client::try_acquire(name_view name, const acquire_options& options) {
    return loop_->await<lease>(
        [&](auto done) { async().async_try_acquire(name, options, std::move(done)); });
}

lease blocking_client::acquire_all(name_list names, const acquire_options& options,
                                   const std::stop_token& stop) {
    return loop_->await<lease>(
        [&](auto done) { async().async_acquire_all(std::move(names), options, std::move(done)); },
        stop);
}

lease blocking_client::try_acquire_all(name_list names, const acquire_options& options) {
    return loop_->await<lease>([&](auto done) {
        async().async_try_acquire_all(std::move(names), options, std::move(done));
    });
}

lease blocking_client::adopt(std::string_view exported, const acquire_options& options) {
    return loop_->await<lease>(
        [&](auto done) { async().async_adopt(exported, options, std::move(done)); });
}

void blocking_client::extend(const lease& held, std::optional<interval> ttl) {
    loop_->await([&](auto done) { held.async_extend(ttl, std::move(done)); });
}

release_status blocking_client::release(lease& held) {
    return loop_->await<release_status>([&](auto done) { held.async_release(std::move(done)); });
}

void blocking_client::release_after(lease& held, interval delay) {
    loop_->await([&](auto done) { held.async_release_after(delay, std::move(done)); });
}

std::string blocking_client::export_lease(lease& held) {
    return loop_->await<std::string>([&](auto done) { held.async_export(std::move(done)); });
}

report blocking_client::inspect(name_view name) {
    return loop_->await<report>([&](auto done) { async().async_inspect(name, std::move(done)); });
}

report blocking_client::observe(name_view name, const report& known, const std::stop_token& stop) {
    return loop_->await<report>(
        [&](auto done) { async().async_observe(name, known, std::move(done)); }, stop);
}

std::vector<std::string> blocking_client::list(name_view pattern) {
    return loop_->await<std::vector<std::string>>(
        [&](auto done) { async().async_list(pattern, std::move(done)); });
}

std::vector<holder> blocking_client::waiters(name_view name) {
    return loop_->await<std::vector<holder>>(
        [&](auto done) { async().async_waiters(name, std::move(done)); });
}

std::vector<past_run> blocking_client::history(name_view name) {
    return loop_->await<std::vector<past_run>>(
        [&](auto done) { async().async_history(name, std::move(done)); });
}

void blocking_client::repair() {
    loop_->await([&](auto done) { async().async_repair(std::move(done)); });
}

report blocking_client::break_lock(name_view name, break_options options) {
    return loop_->await<report>(
        [&](auto done) { async().async_break(name, options, std::move(done)); });
}

void blocking_client::wait_ready(std::optional<interval> timeout, const std::stop_token& stop) {
    loop_->await([&](auto done) { async().async_wait_ready(timeout, std::move(done)); }, stop);
}

void blocking_client::drain(std::optional<interval> timeout) {
    loop_->await([&](auto done) { async().async_drain(timeout, std::move(done)); });
}

void blocking_client::close() {
    loop_->await([&](auto done) { async().async_close(std::move(done)); });
}

std::vector<node_health> blocking_client::health() const {
    return loop_->locks().health();
}

statistics blocking_client::stats() const {
    return loop_->locks().stats();
}

} // namespace redlock
