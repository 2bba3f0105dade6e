#pragma once

#include <csignal>
#include <initializer_list>

#include <pthread.h>

namespace redlock {

/// Returns `start()`. The threads that it starts block signals, which are the program's to take.
template <class Start>
auto with_signals_blocked(const Start& start) {
    class blocker {
    public:
        blocker() noexcept {
            ::sigset_t blocked{};
            ::sigfillset(&blocked);
            // A fault that is blocked would end the program without its crash handler.
            for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
                ::sigdelset(&blocked, fault);
            ::pthread_sigmask(SIG_BLOCK, &blocked, &before_);
        }
        blocker(const blocker&) = delete;
        blocker& operator=(const blocker&) = delete;
        ~blocker() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

    private:
        ::sigset_t before_{};
    };
    const blocker while_starting;
    return start();
}

} // namespace redlock
