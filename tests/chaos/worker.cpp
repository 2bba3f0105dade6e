// A service for redlock-chaos to torment: it locks, works and releases, on the public API alone.
// Usage: redlock-chaos-worker SEED KEY-PREFIX MAX-TTL-MS guarded|unguarded brief|for-ever NODE...
//
// It prints a line for each event, with times in nanoseconds on the machine's monotonic clock:
//   ready AT    lease AT FENCE    valid UNTIL    write AT    end AT
// SIGTERM makes it release and exit. SIGUSR1 and SIGUSR2 step its wall clock an hour either way.

#include "support/dice.hpp"

#include <redlock.hpp>

#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <spdlog/spdlog.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <span>
#include <thread>

#include <sys/syscall.h>
#include <unistd.h>

namespace {

using namespace std::chrono_literals;
using clock_type = std::chrono::steady_clock;

std::atomic<bool> stopping = false;
std::atomic<std::time_t> wall_step = 0;

void on_signal(int signal) {
    if (signal == SIGTERM)
        stopping = true;
    else
        wall_step += signal == SIGUSR1 ? 3600 : -3600;
}

void say(std::string_view event, clock_type::time_point at, std::uint64_t fence = 0) {
    std::cout << event << ' ' << at.time_since_epoch().count() << ' ' << fence << '\n'
              << std::flush;
}

/// The clock is read first, so a pause in between can only shorten the claim.
bool claim_validity(const redlock::lease& held) {
    const clock_type::time_point now = clock_type::now();
    const std::chrono::nanoseconds left = held.remaining();
    if (left > 0ns)
        say("valid", now + left);
    return left > 0ns;
}

/// Checks the lease, and writes a little later: a pause in between makes the write stale.
void work(const redlock::lease& held, clock_type::duration length) {
    const clock_type::time_point start = clock_type::now();
    say("lease", start, held.fence());
    while (!stopping && clock_type::now() - start < length && claim_validity(held)) {
        std::this_thread::sleep_for(20ms);
        say("write", clock_type::now());
    }
    say("end", clock_type::now());
}

void serve(std::span<char*> arguments) {
    redlock::support::dice dice{std::stoull(arguments[1])};
    const std::chrono::milliseconds max_ttl{std::stoi(arguments[3])};
    const bool brief = std::string_view{arguments[5]} == "brief";
    boost::asio::thread_pool thread{1};
    redlock::client client{thread.get_executor(),
                           {.nodes = {arguments.begin() + 6, arguments.end()},
                            .key_prefix = arguments[2],
                            .max_ttl = max_ttl,
                            .restart_guard = std::string_view{arguments[4]} == "guarded"}};
    while (!stopping) {
        try {
            // The timeout lets it notice SIGTERM, and cancels some attempts in mid-flight.
            const redlock::acquire_options options{.timeout = max_ttl * 3 / 2, .fence = true};
            const redlock::lease held =
                client.async_acquire("lock", options, boost::asio::use_future).get();
            // Most holds are short, for many hand-overs. The others need renewals.
            work(held, !brief ? 24h : dice.between(60ms, dice.one_in(6) ? max_ttl * 5 / 4 : 120ms));
        } catch (const boost::system::system_error& refusal) {
            if (refusal.code() == redlock::errc::invalid_option)
                throw;
        }
        std::this_thread::sleep_for(dice.between(20ms, 150ms));
    }
    client.async_close(boost::asio::use_future).get();
}

} // namespace

/// Takes the place of the C library's, since a test must not set the machine's clock.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(::clockid_t clock, ::timespec* time) noexcept {
    const auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
    if (clock == CLOCK_REALTIME)
        time->tv_sec += wall_step;
    return result;
}

int main(int argc, char** argv) try {
    if (argc < 7)
        throw std::invalid_argument{"it is started by redlock-chaos"};
    for (const int signal : {SIGTERM, SIGUSR1, SIGUSR2})
        std::signal(signal, on_signal);
    spdlog::set_level(spdlog::level::off);
    say("ready", clock_type::now());
    serve({argv, argv + argc});
} catch (const std::exception& failure) {
    std::cerr << "redlock-chaos-worker: " << failure.what() << '\n';
    return 1;
}
