#pragma once

#include "cli/posix.hpp"

#include <atomic>
#include <csignal>
#include <stop_token>
#include <thread>
#include <vector>

namespace redlock::cli {

struct caught_signal {
    int number = 0;

    /// From a key at the terminal, which has signalled the whole job.
    bool typed = false;

    ::pid_t sender = 0;

    [[nodiscard]] bool stops() const noexcept { return number != SIGUSR1 && number != SIGUSR2; }
};

/// Catches the signals that a command should get, except those that are ignored, as under nohup.
/// It also reaps the orphans that this process inherits, as it does when it is process 1. It must
/// be made before any other thread.
class signal_relay {
public:
    signal_relay();
    signal_relay(const signal_relay&) = delete;
    signal_relay& operator=(const signal_relay&) = delete;
    ~signal_relay();

    /// Is stopped by HUP, INT, QUIT or TERM.
    [[nodiscard]] std::stop_token stop_token() const noexcept { return stop_.get_token(); }
    [[nodiscard]] int stopped_by() const noexcept { return stopped_by_; }

    /// Readable while there is something to `take`.
    [[nodiscard]] int pending() const noexcept { return caught_.reading.get(); }
    [[nodiscard]] std::vector<caught_signal> take() const;

    /// A shell script goes on after Ctrl-C unless its command dies of it. So this raises INT in
    /// this process, if `status` says that a caught INT ended the work.
    void repeat_interrupt(int status) const;

    /// What the command should start with.
    [[nodiscard]] const ::sigset_t& original_mask() const noexcept { return original_mask_; }

private:
    void listen();

    ::sigset_t original_mask_{};
    descriptor source_;
    pipe_ends caught_ = open_pipe();
    pipe_ends quit_ = open_pipe();
    std::stop_source stop_;
    std::atomic<int> stopped_by_ = 0;
    std::thread listener_{&signal_relay::listen, this};
};

} // namespace redlock::cli
