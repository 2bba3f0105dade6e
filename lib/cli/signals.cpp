#include "cli/signals.hpp"

#include "cli/diagnostics.hpp"

#include <array>

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

namespace redlock::cli {
namespace {

int catch_signals(::sigset_t& original_mask) {
    ::sigset_t wanted{};
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
        struct ::sigaction inherited{};
        ::sigaction(signal, nullptr, &inherited);
        if (inherited.sa_handler != SIG_IGN)
            ::sigaddset(&wanted, signal);
    }
    ::sigaddset(&wanted, SIGCHLD);
    ::sigset_t blocked = wanted;
    ::sigaddset(&blocked, SIGPIPE); // A closed standard error must not end the command.
    ::pthread_sigmask(SIG_BLOCK, &blocked, &original_mask);
    std::signal(SIGCHLD, SIG_DFL); // Or exit statuses would be discarded.
    return ::signalfd(-1, &wanted, SFD_CLOEXEC);
}

} // namespace

signal_relay::signal_relay() : source_{catch_signals(original_mask_)} {}

signal_relay::~signal_relay() {
    quit_.writing.close();
    listener_.join();
}

void signal_relay::listen() {
    std::array<::pollfd, 2> watched{{{source_.get(), POLLIN, 0}, {quit_.reading.get(), POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), -1) < 0 || watched[1].revents == 0) {
        ::signalfd_siginfo caught{};
        if (watched[0].revents == 0 || ::read(source_.get(), &caught, sizeof caught) <= 0)
            continue;
        const auto signal = static_cast<int>(caught.ssi_signo);
        if (signal == SIGCHLD) {
            while (::waitpid(-1, nullptr, WNOHANG) > 0) {
            }
            continue;
        }
        const caught_signal relayed{signal, caught.ssi_code == SI_KERNEL && signal != SIGHUP,
                                    static_cast<::pid_t>(caught.ssi_pid)};
        if (relayed.stops()) {
            stopped_by_ = signal;
            stop_.request_stop();
        }
        [[maybe_unused]] const ::ssize_t written =
            ::write(caught_.writing.get(), &relayed, sizeof relayed);
    }
}

std::vector<caught_signal> signal_relay::take() const {
    std::vector<caught_signal> signals;
    for (caught_signal next; ::read(pending(), &next, sizeof next) > 0;)
        signals.push_back(next);
    return signals;
}

void signal_relay::repeat_interrupt(int status) const {
    if (stopped_by_ == SIGINT && status == exit_status::signalled + SIGINT) {
        ::pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
        static_cast<void>(std::raise(SIGINT));
    }
}

} // namespace redlock::cli
