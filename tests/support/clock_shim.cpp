// Preloaded into a Redis server, so that a test can step its wall clock and not the machine's.

#include "support/clock_shim.hpp"

#include <atomic>
#include <csignal>
#include <ctime>

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

namespace {

using redlock::support::clock_step;
using redlock::support::step_forward_signal;

std::atomic<std::time_t> offset = 0;

[[gnu::constructor]] void catch_signals() {
    std::signal(step_forward_signal, [](int) { offset += clock_step.count(); });
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(::clockid_t clock, ::timespec* time) noexcept {
    const auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
    if (clock == CLOCK_REALTIME)
        time->tv_sec += offset;
    return result;
}

extern "C" int gettimeofday(::timeval* time, void* /*zone*/) noexcept {
    ::timespec exact{};
    const int result = clock_gettime(CLOCK_REALTIME, &exact);
    *time = {exact.tv_sec, exact.tv_nsec / 1000};
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
