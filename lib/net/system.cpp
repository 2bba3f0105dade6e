#include "net/system.hpp"

#include "common/signals.hpp"

#include <boost/asio/system_executor.hpp>

#include <array>
#include <cerrno>
#include <ctime>
#include <system_error>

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

const boost::asio::any_io_executor& last_resort_executor() {
    static const auto executor = with_signals_blocked([] {
        const boost::asio::system_executor pool;
        static_cast<void>(pool.context());
        return boost::asio::any_io_executor{pool};
    });
    return executor;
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
