#pragma once

#include <csignal>
#include <initializer_list>
#include <memory>

#include <pthread.h>

namespace redlock {

/// Sets the calling thread's signal mask, and returns the one that it had.
inline ::sigset_t exchange_signal_mask(const ::sigset_t& wanted) noexcept {
    ::sigset_t before{};
    ::pthread_sigmask(SIG_SETMASK, &wanted, &before);
    return before;
}

inline ::sigset_t signal_mask() noexcept {
    ::sigset_t current{};
    ::pthread_sigmask(SIG_BLOCK, nullptr, &current);
    return current;
}

/// Returns `start()`. The threads that it starts block signals, which are the program's to take.
template <class Start>
auto with_signals_blocked(const Start& start) {
    ::sigset_t blocked{};
    ::sigfillset(&blocked);
    // A fault that is blocked would end the program without its crash handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
        ::sigdelset(&blocked, fault);
    const ::sigset_t before = exchange_signal_mask(blocked);
    const auto restore = [](const ::sigset_t* mask) { exchange_signal_mask(*mask); };
    const std::unique_ptr<const ::sigset_t, decltype(restore)> at_exit{&before};
    return start();
}

} // namespace redlock
