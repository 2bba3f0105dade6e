#include "net/system.hpp"

#include "common/fork.hpp"
#include "common/signals.hpp"
#include "core/engine.hpp"

#include <boost/asio/io_context.hpp>

#include <array>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <memory>
#include <system_error>
#include <thread>

#include <sys/random.h>
#include <unistd.h>

namespace redlock::net {

core::time_point steady_now() noexcept {
    ::timespec time{};
    ::clock_gettime(CLOCK_BOOTTIME, &time);
    return core::time_point{std::chrono::seconds{time.tv_sec} + core::duration{time.tv_nsec}};
}

core::instant now() noexcept {
    return {steady_now(), std::chrono::system_clock::now()};
}

/// Not Asio's system executor, whose threads take signals, and which a forked child crashes on at
/// its exit. A child makes a loop of its own, and none is ever destroyed.
const boost::asio::any_io_executor& last_resort_executor() {
    struct loop {
        home_process home;
        boost::asio::io_context io;
        boost::asio::any_io_executor executor = boost::asio::require(
            io.get_executor(), boost::asio::execution::outstanding_work_t::tracked);
    };
    static std::atomic<loop*> current = nullptr;
    loop* known = current;
    if (known == nullptr || known->home.is_inherited()) {
        auto made = std::make_unique<loop>();
        if (current.compare_exchange_strong(known, made.get())) {
            known = made.release();
            with_signals_blocked([&] { std::thread{[known] { known->io.run(); }}.detach(); });
        }
    }
    return known->executor;
}

core::identity new_identity() {
    wire::unique_id seed{};
    if (::getentropy(seed.data(), sizeof seed) != 0)
        throw std::system_error{errno, std::generic_category(), "getentropy"};
    std::array<char, 256> host{};
    ::gethostname(host.data(), host.size() - 1);
    return {host.front() != '\0' ? host.data() : "unknown", ::getpid(), seed};
}

} // namespace redlock::net
