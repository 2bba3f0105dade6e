#include <redlock/blocking_client.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <future>
#include <system_error>
#include <thread>

namespace redlock {

namespace asio = boost::asio;

class blocking_client::loop {
public:
    explicit loop(const client_options& options) : locks_{io_.get_executor(), options} {}
    loop(const loop&) = delete;
    loop& operator=(const loop&) = delete;

    ~loop() {
        locks_.async_close([](error_code) {});
        thread_.join();
    }

    /// Gives `start` a completion token, and waits for the call that it makes.
    template <class Result, class Start>
    Result await(const Start& start, const std::stop_token& stop = {}) {
        if (io_.get_executor().running_in_this_thread()) {
            throw std::system_error{make_error_code(std::errc::resource_deadlock_would_occur),
                                    "a blocking call inside its own client's handler"};
        }
        std::promise<Result> promised;
        std::future<Result> result = promised.get_future();
        const auto signal = std::make_shared<asio::cancellation_signal>();
        start(with_report(asio::bind_cancellation_slot(
            signal->slot(), [promised = std::move(promised)](const std::exception_ptr& failure,
                                                             auto... value) mutable {
                if (failure)
                    promised.set_exception(failure);
                else
                    promised.set_value(std::move(value)...);
            })));
        const std::stop_callback cancel{
            stop, [&] {
                asio::post(io_, [signal] { signal->emit(asio::cancellation_type::terminal); });
            }};
        return result.get();
    }

    client& locks() noexcept { return locks_; }

private:
    asio::io_context io_;
    client locks_;
    std::thread thread_{[this] { io_.run(); }};
};

blocking_client::blocking_client(const client_options& options)
    : loop_{std::make_unique<loop>(options)} {}

blocking_client::~blocking_client() = default;

client& blocking_client::async() noexcept {
    return loop_->locks();
}

lease blocking_client::acquire(std::string_view name, const acquire_options& options,
                               const std::stop_token& stop) {
    return loop_->await<lease>(
        [&](auto done) { async().async_acquire(name, options, std::move(done)); }, stop);
}

lease blocking_client::try_acquire(std::string_view name, const acquire_options& options) {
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
    loop_->await<void>([&](auto done) { held.async_extend(ttl, std::move(done)); });
}

release_status blocking_client::release(lease& held) {
    return loop_->await<release_status>([&](auto done) { held.async_release(std::move(done)); });
}

void blocking_client::release_after(lease& held, interval delay) {
    loop_->await<void>([&](auto done) { held.async_release_after(delay, std::move(done)); });
}

std::string blocking_client::export_lease(lease& held) {
    return loop_->await<std::string>([&](auto done) { held.async_export(std::move(done)); });
}

report blocking_client::inspect(std::string_view name) {
    return loop_->await<report>([&](auto done) { async().async_inspect(name, std::move(done)); });
}

report blocking_client::observe(std::string_view name, const report& known,
                                const std::stop_token& stop) {
    return loop_->await<report>(
        [&](auto done) { async().async_observe(name, known, std::move(done)); }, stop);
}

std::vector<std::string> blocking_client::list(std::string_view pattern) {
    return loop_->await<std::vector<std::string>>(
        [&](auto done) { async().async_list(pattern, std::move(done)); });
}

report blocking_client::break_lock(std::string_view name, bool force) {
    return loop_->await<report>(
        [&](auto done) { async().async_break(name, force, std::move(done)); });
}

void blocking_client::wait_ready(std::optional<interval> timeout, const std::stop_token& stop) {
    loop_->await<void>([&](auto done) { async().async_wait_ready(timeout, std::move(done)); },
                       stop);
}

std::vector<node_health> blocking_client::health() const {
    return loop_->locks().health();
}

} // namespace redlock
