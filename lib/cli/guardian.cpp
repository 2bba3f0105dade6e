#include "cli/guardian.hpp"

#include "cli/diagnostics.hpp"
#include "cli/process_tree.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <iterator>
#include <optional>
#include <string_view>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

namespace redlock::cli {
namespace {

using namespace std::chrono_literals;

/// For processes that the command leaves behind: time to end by themselves, and then after TERM.
constexpr uptime time_to_finish = 250ms;
constexpr uptime time_to_terminate = 2s;

bool has_terminal() {
    const int terminal = ::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return terminal >= 0 && ::close(terminal) == 0;
}

int watch_children() {
    ::sigset_t signals{};
    ::sigfillset(&signals);
    ::pthread_sigmask(SIG_SETMASK, &signals, nullptr);
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGCHLD);
    return ::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/// So that `killall redlock` and `pkill -f redlock` leave the guardian to its job.
void rename_process() {
    constexpr std::string_view name = "lock-guardian";
    ::prctl(PR_SET_NAME, name.data()); // NOLINT(*-stringview-data-usage): it is a literal.
    std::ifstream file{"/proc/self/cmdline"};
    const std::string arguments{std::istreambuf_iterator{file}, {}};
    // Overwrites the command line too, unless the program was started through the dynamic loader,
    // whose own arguments come first.
    if (arguments.size() > name.size() && arguments.starts_with(::program_invocation_name)) {
        std::memset(::program_invocation_name, 0, arguments.size());
        name.copy(::program_invocation_name, name.size());
    }
}

class guardian {
public:
    guardian(const descriptor& orders, order first) : orders_{&orders}, order_{first} {}

    ending run(const command_line& command) {
        if (uptime_now() >= order_.terminate_at)
            return {.stopped = true};
        start(command);
        while (reap() && uptime_now() < kill_time()) {
            if (command.keeps_background && status_ == 0 && !cut_short_) {
                ::fcntl(tripwire_.reading.get(), F_SETFL, 0);
                return {};
            }
            if (!terminated_at_ && uptime_now() >= terminate_time())
                terminate();
            if (!await_event())
                break;
        }
        if (!status_)
            ::kill(own_group_ ? -command_ : command_, SIGKILL);
        kill_descendants();
        return {status_.value_or(0), 0, start_error_, !status_ || cut_short_,
                !cut_short_ && terminated_at_.has_value()};
    }

private:
    /// At a terminal the command stays in the shell's job, so that it can read the terminal and
    /// job control works. Elsewhere it gets a process group.
    void start(const command_line& command) {
        ::prctl(PR_SET_CHILD_SUBREAPER, 1);
        rename_process();
        const executable program{command};
        const ::pid_t self = ::getpid();
        // A fork would copy this process only to discard it, and posix_spawn cannot `set_tripwire`.
        // NOLINTBEGIN(clang-analyzer-*fork,*-unsafe-functions): the child makes only system calls.
        const ::pid_t child = ::vfork();
        if (child == 0) {
            if (own_group_)
                ::setpgid(0, 0);
            set_tripwire();
            start_error_ = ::getppid() == self ? program.replace_process() : ECHILD;
            ::_exit(exit_status::cannot_execute);
        }
        // NOLINTEND(clang-analyzer-*fork,*-unsafe-functions)
        command_ = checked(child, "vfork");
        job_ = ::getpgrp();
        ::setpgid(0, 0); // Out of reach of what is sent to redlock's group.
    }

    /// Has the kernel kill the command, with its group if it has one, when the guardian dies.
    void set_tripwire() const {
        constexpr int out_of_the_way = 100;
        const int wire = ::fcntl(tripwire_.reading.get(), F_DUPFD, out_of_the_way);
        ::fcntl(wire, F_SETOWN, own_group_ ? -::getpid() : ::getpid());
        ::fcntl(wire, F_SETSIG, SIGKILL);
        ::fcntl(wire, F_SETFL, O_ASYNC);
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    }

    /// Returns whether any child is left.
    bool reap() {
        int status = 0;
        ::pid_t ended = 0;
        while ((ended = ::waitpid(-1, &status, WNOHANG)) > 0) {
            if (ended == command_) {
                status_ = WIFEXITED(status) ? WEXITSTATUS(status)
                                            : exit_status::signalled + WTERMSIG(status);
                ended_at_ = uptime_now();
                cut_short_ = cut_short_ || ended_at_ >= order_.kill_at; // The guardian was frozen.
            }
        }
        return ended == 0;
    }

    [[nodiscard]] uptime terminate_time() const {
        return status_ ? std::min(order_.terminate_at, ended_at_ + time_to_finish)
                       : order_.terminate_at;
    }

    [[nodiscard]] uptime kill_time() const {
        return std::min(order_.kill_at,
                        terminated_at_ ? *terminated_at_ + patience_ : uptime::max());
    }

    void terminate() {
        cut_short_ = cut_short_ || !status_;
        terminated_at_ = uptime_now();
        // A renewal that comes after this does not call off the KILL.
        patience_ =
            std::min(order_.kill_at - *terminated_at_, status_ ? time_to_terminate : uptime::max());
        for (const ::pid_t process : descendants())
            ::kill(process, SIGTERM);
    }

    /// Whether the command has had this signal too. A service manager signals every process of a
    /// service, the guardian included. A tool that picks processes by their program also signals
    /// the guardian, but not the command; unlike a service manager, it is not an ancestor.
    [[nodiscard]] bool was_sent_to_all(caught_signal signal) const {
        if (!own_group_ || std::ranges::count(ancestors(), signal.sender) == 0)
            return false;
        const uptime patience =
            std::clamp<uptime>(std::min(terminate_time(), kill_time()) - uptime_now(), 0ns, 50ms);
        const ::timespec limit{0, patience.count()};
        ::sigset_t wanted{};
        ::sigaddset(&wanted, signal.number);
        ::siginfo_t own{};
        return ::sigtimedwait(&wanted, &own, &limit) > 0 && own.si_pid == signal.sender;
    }

    /// Signals only the command, which knows what its children should be told.
    void pass_on(caught_signal signal) const {
        const bool has_it = signal.typed ? ::getpgid(command_) == job_ : was_sent_to_all(signal);
        if (!status_ && !has_it)
            ::kill(command_, signal.number);
    }

    /// Returns false if redlock has died.
    bool await_event() {
        const uptime wake =
            std::max(1ns, terminated_at_ ? kill_time() : std::min(terminate_time(), kill_time()));
        const ::itimerspec setting{{}, {wake / 1s, (wake % 1s).count()}};
        ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
        std::array<::pollfd, 3> watched{
            {{orders_->get(), POLLIN, 0}, {children_.get(), POLLIN, 0}, {timer_.get(), POLLIN, 0}}};
        ::poll(watched.data(), watched.size(), -1);

        ::signalfd_siginfo child{};
        [[maybe_unused]] const ::ssize_t cleared = ::read(children_.get(), &child, sizeof child);
        ::ssize_t size = 0;
        while ((size = ::recv(orders_->get(), &order_, sizeof order_, MSG_DONTWAIT)) > 0) {
            if (order_.signal.number != 0)
                pass_on(order_.signal);
        }
        return size < 0 && errno == EAGAIN;
    }

    const descriptor* orders_;
    order order_;
    bool own_group_ = !has_terminal();
    descriptor children_{watch_children()};
    descriptor timer_{::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)};
    pipe_ends tripwire_ = open_pipe();

    ::pid_t command_ = 0;
    ::pid_t job_ = 0;
    volatile int start_error_ = 0; // Set by the child.
    std::optional<int> status_;
    uptime ended_at_{};
    std::optional<uptime> terminated_at_;
    uptime patience_{};
    bool cut_short_ = false;
};

} // namespace

uptime uptime_now() noexcept {
    ::timespec time{};
    ::clock_gettime(CLOCK_BOOTTIME, &time);
    return std::chrono::seconds{time.tv_sec} + uptime{time.tv_nsec};
}

void guard(const command_line& command, const descriptor& orders, order first) noexcept {
    ending result{.system_error = ENOMEM};
    try {
        result = guardian{orders, first}.run(command);
    } catch (const std::system_error& failure) {
        result.system_error = failure.code().value();
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the result says so.
    }
    ::send(orders.get(), &result, sizeof result, MSG_NOSIGNAL);
    ::_exit(0);
}

} // namespace redlock::cli
