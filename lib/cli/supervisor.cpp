#include "cli/supervisor.hpp"

#include "cli/diagnostics.hpp"
#include "cli/guardian.hpp"
#include "cli/process_tree.hpp"
#include "common/refusal.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

namespace redlock::cli {
namespace {

using namespace std::chrono_literals;

constexpr uptime time_to_terminate = 5s;

/// When the command gets TERM and KILL, if the lease is not renewed again.
class countdown {
public:
    countdown(const lease& held, std::optional<interval> grace)
        : held_{&held}, length_{held.remaining()}, grace_{grace} {}

    [[nodiscard]] order next(caught_signal signal = {}) {
        const uptime now = uptime_now(); // First, so that a pause only shortens the validity.
        const uptime left = held_->remaining();
        length_ = std::max(length_, left);
        // After a loss nobody else starts before the last validity has passed.
        if (left > 0ns)
            valid_until_ = now + left;
        if (grace_ && signal.number == SIGTERM) {
            signal = {};
            grace_ends_ = std::min(
                grace_ends_, now + std::chrono::ceil<uptime>(std::exchange(*grace_, interval{})));
        }
        return {std::min(left > 0ns ? valid_until_ - (length_ / 5) : now, grace_ends_),
                std::min(valid_until_ - margin(), grace_ends_ + time_to_terminate), signal};
    }

    [[nodiscard]] bool is_out_of_grace() const { return uptime_now() >= grace_ends_; }

    [[nodiscard]] uptime margin() const { return std::min<uptime>(length_ / 20, 250ms); }

    /// Whether the guardian should have ended the command by now.
    [[nodiscard]] bool overdue() const { return uptime_now() >= valid_until_ - (margin() / 2); }

private:
    const lease* held_;
    uptime length_;
    uptime valid_until_{};

    std::optional<interval> grace_; ///< Zero after the first TERM.
    uptime grace_ends_ = uptime::max() - time_to_terminate;
};

/// Nothing if the guardian was killed or frozen.
std::optional<ending> await_ending(const descriptor& guardian, countdown& times,
                                   const signal_relay& signals) {
    const auto send = [&](caught_signal signal) {
        const order next = times.next(signal);
        ::send(guardian.get(), &next, sizeof next, MSG_DONTWAIT | MSG_NOSIGNAL);
    };
    for (;;) {
        std::array<::pollfd, 2> watched{
            {{guardian.get(), POLLIN, 0}, {signals.pending(), POLLIN, 0}}};
        const auto pause = std::chrono::ceil<std::chrono::milliseconds>(times.margin() / 4);
        ::poll(watched.data(), watched.size(), std::max(1, static_cast<int>(pause.count())));
        if (watched[0].revents != 0) {
            // A guardian that left orders unread makes the first read fail.
            ending result{};
            for (int attempt = 0; attempt != 2; ++attempt) {
                if (::recv(guardian.get(), &result, sizeof result, 0) > 0)
                    return result;
            }
            return std::nullopt;
        }
        for (const caught_signal signal : signals.take())
            send(signal);
        send({});
        if (times.overdue())
            return std::nullopt;
    }
}

void explain_stop(const lease& held, bool guardian_failed, bool is_out_of_grace) {
    if (!held.valid())
        say(explain(held.report()) + "; the command was stopped");
    else if (is_out_of_grace)
        say("the command was stopped by a second TERM, or at the end of --grace");
    else if (guardian_failed)
        say("the process that guards the command was killed, so the command was stopped");
    else
        say(fmt::format("{:?}: the lease was about to end, since it was not renewed or reached "
                        "--max-hold; the command was stopped",
                        held.name()));
}

} // namespace

int supervise(command_line command, const lease& held, const signal_relay& signals,
              const nesting& nest, const arguments& given) {
    const bool has_grace = given.verb == verb::cron;
    const std::vector<caught_signal> earlier = signals.take(); // Not meant for this command.
    // A tick that has begun is not given back, so it gets its grace instead.
    if (signals.stop_token().stop_requested() && !has_grace)
        return exit_status::signalled + signals.stopped_by();

    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const std::vector<::pid_t> bystanders = descendants();
    std::array<int, 2> ends{};
    checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    descriptor ours{ends[0]};
    descriptor theirs{ends[1]};

    countdown times{held, has_grace ? std::optional{std::min(given.grace, longest_interval)}
                                    : std::nullopt};
    const bool is_ending = std::ranges::any_of(earlier, &caught_signal::stops);
    const order first = times.next({is_ending && has_grace ? SIGTERM : 0});
    const std::string value = held.report().holder.value_or(holder{}).value;
    command.keeps_background = given.keeps_background;
    const ::pid_t guardian = checked(::fork(), "fork");
    if (guardian == 0) {
        ours.close();
        nest.announce(value, held.fence(), command);
        guard(command, theirs, first);
    }
    theirs.close();

    const std::optional<ending> result = await_ending(ours, times, signals);
    if (result)
        ::waitpid(guardian, nullptr, 0);
    if (!result || result->system_error != 0)
        kill_descendants(bystanders);
    if (result && result->system_error != 0)
        throw std::system_error{result->system_error, std::generic_category(),
                                "cannot supervise the command"};
    if (result && result->start_error != 0)
        return explain_failed_start(command.words.front(), result->start_error);
    if (result && result->left_processes && !given.quiet)
        say("stopped what the command left running, since the lock is about to be released");
    if (result && !result->stopped)
        return result->status;
    explain_stop(held, !result, times.is_out_of_grace());
    return exit_status::lost;
}

} // namespace redlock::cli
