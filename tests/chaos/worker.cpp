// A service for redlock-chaos to torment: it locks, works and releases, on the public API alone.
// Usage: redlock-chaos-worker SEED KEY-PREFIX MAX-TTL-MS guarded|unguarded WORKLOAD CLOCK-AHEAD-S
// NODE...
//
// It prints a line for each event, with times in nanoseconds on the machine's monotonic clock:
//   ready AT    lease AT FENCE SHAPE    valid UNTIL    write AT    end AT    tick AT SECOND
// SIGTERM makes it release and exit. SIGUSR1 and SIGUSR2 step its wall clock an hour either way.

#include "support/dice.hpp"

#include <redlock.hpp>

#include <boost/asio/use_future.hpp>
#include <spdlog/spdlog.h>

#include <array>
#include <atomic>
#include <csignal>
#include <iostream>
#include <mutex>
#include <span>
#include <thread>

#include <sys/syscall.h>
#include <unistd.h>

namespace {

using namespace std::chrono_literals;
using clock_type = std::chrono::steady_clock;
using rest_period = std::chrono::duration<std::int64_t, std::deci>;

std::atomic<bool> stopping = false;
std::atomic<std::time_t> wall_step = 0;

void on_signal(int signal) {
    if (signal == SIGTERM)
        stopping = true;
    else
        wall_step += signal == SIGUSR1 ? 3600 : -3600;
}

void say(std::string_view event, clock_type::time_point at, std::uint64_t number = 0,
         std::string_view shape = {}) {
    std::cout << event << ' ' << at.time_since_epoch().count() << ' ' << number << ' ' << shape
              << '\n'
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

bool claim_validity(const redlock::recursive_mutex& held) {
    const clock_type::time_point now = clock_type::now();
    const bool valid = held.valid();
    if (valid)
        say("valid", now);
    return valid;
}

/// Checks the lock, and writes a little later: a pause in between makes the write stale.
void work(const auto& held, clock_type::duration length, std::string_view shape = "alone") {
    const clock_type::time_point start = clock_type::now();
    // Each slot has fences of its own.
    say("lease", start, shape == "slot" ? 0 : held.fence(), shape);
    while (claim_validity(held) && !stopping && clock_type::now() - start < length) {
        std::this_thread::sleep_for(std::min<clock_type::duration>(length, 20ms));
        say("write", clock_type::now());
    }
    say("end", clock_type::now());
}

class service {
public:
    explicit service(std::span<char*> arguments)
        : dice_{std::stoull(arguments[1])},
          max_ttl_{std::stoi(arguments[3])},
          locks_{{.nodes = {arguments.begin() + 7, arguments.end()},
                  .key_prefix = arguments[2],
                  .max_ttl = max_ttl_,
                  .restart_guard = std::string_view{arguments[4]} == "guarded"}} {}

    void serve(std::string_view workload) {
        if (workload.ends_with("job"))
            return follow_schedule(workload != "job", workload == "rare-job" ? 4s : 1s);
        if (workload == "turns" || workload == "linger") {
            const auto take = [&] { take_turns(workload == "linger" ? max_ttl_ * 2 : 0ms); };
            const std::array others{std::jthread{take}, std::jthread{take}};
            return take();
        }
        while (!stopping) {
            try {
                lock_once(workload);
            } catch (const redlock::error& refusal) {
                if (refusal.code() == redlock::errc::invalid_option)
                    throw;
            }
            std::this_thread::sleep_for(dice_.between(20ms, 150ms));
        }
    }

private:
    /// Most holds are short, for many hand-overs. The others need renewals.
    clock_type::duration some_time() {
        return dice_.between(60ms, dice_.one_in(6) ? max_ttl_ * 5 / 4 : 120ms);
    }

    void lock_once(std::string_view workload) {
        // The timeout lets it notice SIGTERM, and cancels some attempts in mid-flight.
        redlock::acquire_options options{.timeout = max_ttl_ * 3 / 2, .fence = true};
        if (workload == "mutex") {
            redlock::recursive_mutex outer{locks_, "lock", options};
            redlock::recursive_mutex inner{locks_, "lock"};
            const std::scoped_lock entry{outer};
            inner.lock();
            inner.unlock();
            work(outer, some_time());
        } else if (workload == "shared") {
            options.shared = !dice_.one_in(3);
            work(locks_.acquire("lock", options), some_time(), options.shared ? "shared" : "alone");
        } else if (workload == "slots") {
            options.slots = 2;
            work(locks_.acquire("lock", options), some_time(), "slot");
        } else if (workload == "names") {
            // The name that the checker follows comes first in sorted order, and so gives the
            // fence.
            work(locks_.acquire_all(dice_.one_in(2) ? redlock::name_list{"lock", "other"}
                                                    : redlock::name_list{"other", "lock"},
                                    options),
                 some_time());
        } else {
            work(locks_.acquire("lock", options), workload == "for-ever" ? 24h : some_time());
        }
    }

    /// On each of several threads, with holds so short that they share grants.
    /// With `linger` it also rests, so that the lock is often idle when another worker asks.
    void take_turns(std::chrono::milliseconds linger) {
        while (!stopping) {
            if (linger != 0ms)
                std::this_thread::sleep_until(
                    std::chrono::ceil<rest_period>(clock_type::now() - phase_) + phase_);
            try {
                const redlock::lease held = locks_.acquire(
                    "lock", {.timeout = max_ttl_ * 3 / 2, .fence = true, .linger = linger});
                const std::scoped_lock one_at_a_time{lines_}; // A lost lease may still be at work.
                work(held, 2ms);
            } catch (const redlock::error&) {
                std::this_thread::sleep_for(20ms);
            }
        }
    }

    void follow_schedule(bool instant, std::chrono::seconds period) {
        locks_.wait_ready();
        redlock::scheduled_job job{
            locks_, "lock", fmt::format("*/{} * * * * *", period.count()),
            [&](const redlock::job_run& run) {
                say("tick", clock_type::now(),
                    static_cast<std::uint64_t>(run.tick.time_since_epoch() / period));
                work(run.lease, instant ? 1ms : some_time());
            }};
        std::future<void> ended = job.async_run(boost::asio::use_future);
        while (ended.wait_for(20ms) != std::future_status::ready) {
            if (stopping)
                job.stop();
        }
        ended.get();
    }

    std::mutex lines_;
    redlock::support::dice dice_;
    std::chrono::milliseconds max_ttl_;
    clock_type::duration phase_ = dice_.between(0ms, 100ms);
    redlock::blocking_client locks_;
};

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
    if (argc < 8)
        throw std::invalid_argument{"it is started by redlock-chaos"};
    for (const int signal : {SIGTERM, SIGUSR1, SIGUSR2})
        std::signal(signal, on_signal);
    spdlog::set_level(spdlog::level::off);
    say("ready", clock_type::now());
    const std::span arguments{argv, argv + argc};
    wall_step = std::stoi(arguments[6]);
    service{arguments}.serve(arguments[5]);
} catch (const std::exception& failure) {
    std::cerr << "redlock-chaos-worker: " << failure.what() << '\n';
    return 1;
}
