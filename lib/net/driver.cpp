#include "net/driver.hpp"

#include "core/engine.hpp"
#include "core/locks/lease_state.hpp"
#include "net/connection.hpp"
#include "net/locator.hpp"
#include "net/login.hpp"
#include "net/shutdown_service.hpp"
#include "net/system.hpp"
#include "net/timer.hpp"

#include <boost/asio/post.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <spdlog/logger.h>

#include <utility>
#include <vector>

namespace redlock::net {
namespace {

spdlog::level::level_enum log_level(core::log_line::severity level) {
    if (level == core::log_line::severity::warning)
        return spdlog::level::warn;
    return level == core::log_line::severity::info ? spdlog::level::info : spdlog::level::debug;
}

bool asks_for_lease(const core::command& request) {
    return std::holds_alternative<core::acquire_command>(request) ||
           std::holds_alternative<core::acquire_all_command>(request) ||
           std::holds_alternative<core::adopt_command>(request);
}

/// Feeds the engine from the inbox, the sockets and the timer, and carries out what it wants.
class driver final : public driver_controls, public std::enable_shared_from_this<driver> {
public:
    driver(const asio::any_io_executor& executor, const core::settings& given,
           const client_options& options, std::shared_ptr<detail::backend> shared)
        : executor_{executor},
          timer_{executor},
          shared_{std::move(shared)},
          credentials_{options.credentials},
          observer_{options.observer},
          tls_{make_tls_context(options.tls, given.nodes)},
          engine_{given, new_identity(), shared_->now()} {
        shared_->statuses = engine_.statuses();
        const asio::generic::stream_protocol::socket brings_its_service{executor};
    }

    driver(const driver&) = delete;
    driver& operator=(const driver&) = delete;
    ~driver() = default;

    void wake() {
        asio::post(executor_, [self = shared_from_this()] {
            self->guarded([&] { self->take_submissions(); });
        });
    }

    /// The execution context is going. Releases get one write, and callers on other executors
    /// their outcomes: a lease's work must hear of its loss.
    void abandon() {
        running_ = nullptr;
        guarded([&] {
            take_submissions();
            step([&] { engine_.submit(core::no_call, core::close_command{}); });
            step([&] { engine_.finish_closing(); });
        });
    }

private:
    struct link {
        destination to{};
        std::shared_ptr<transport> open{};
        core::connection_id id = core::no_connection;
    };

    struct pending_call {
        detail::completion waiter;
        core::time_point acquiring_since; ///< `never` unless the call asks for a lease.
        bool awaits_run;
    };

    void take_submissions() {
        shared_->inbox.take(submissions_);
        step([&] {
            for (submission& next : submissions_) {
                if (next.waiter) {
                    const bool awaits_run =
                        std::holds_alternative<core::await_run_command>(next.request);
                    waiting_jobs_ += awaits_run ? 1U : 0U;
                    waiters_.emplace(next.call,
                                     pending_call{std::move(next.waiter),
                                                  asks_for_lease(next.request) ? now_ : core::never,
                                                  awaits_run});
                }
                engine_.submit(next.call, std::move(next.request));
            }
            submissions_.clear();
        });
    }

    [[nodiscard]] activity current_activity() const override {
        const std::size_t jobs = shared_->jobs;
        return {engine_.idle_until(), completed_calls_, jobs - std::min(jobs, waiting_jobs_)};
    }

    void catch_up() override {
        timer_set_for_ = core::never; // The clock may have skipped.
        take_submissions();
        step([&] { engine_.expire(); });
    }

    bool take_away(const core::name_filter& is_chosen) override {
        bool is_any = false;
        step([&] { is_any = engine_.take_away(is_chosen); });
        return is_any;
    }

    /// Ends all waits, so that the child's event loop can run out of work. Nothing is closed or
    /// destroyed: Asio would take the descriptors out of an epoll set that is the parent's too.
    void on_inherited() override {
        const std::unique_lock guard{mutex(), std::try_to_lock};
        if (!guard) // Another thread was in the middle of a step.
            return;
        timer_.cancel();
        for (const link& each : links_) {
            if (each.open)
                each.open->cancel();
        }
        core::outcome refused{.code = errc::forked};
        for (auto& entry : std::exchange(waiters_, {}))
            entry.second.waiter(refused, running_);
        shared_->inbox.take(submissions_);
        for (submission& late : std::exchange(submissions_, {})) {
            if (late.waiter)
                late.waiter(refused, running_);
        }
    }

    void on_connected(std::size_t index, std::string_view local_ip) override {
        std::optional<credentials> login;
        try {
            login = login_for(links_[index].to.address, credentials_);
        } catch (...) { // The exception's text may contain a secret.
            return on_disconnected(
                index, {answer::unreachable, "the credentials callback threw an exception"});
        }
        step([&] { engine_.connected(index, local_ip, login); });
    }

    [[nodiscard]] bool has_heard_plain_text() const noexcept override {
        return has_heard_plain_text_;
    }

    void on_received(std::size_t index, std::string_view bytes) override {
        has_heard_plain_text_ = has_heard_plain_text_ || !links_[index].to.tls;
        step([&] { engine_.received(index, bytes); });
    }

    void on_disconnected(std::size_t index, core::fault cause) override {
        step([&] { engine_.disconnected(index, std::move(cause)); });
    }

    void step(const auto& give_input) {
        if (engine_.closed())
            return;
        detail::test_double* const fake = shared_->test_double.get();
        if (fake != nullptr)
            fake->on_step(true);
        const core::instant time = shared_->now();
        now_ = time.steady;
        engine_.set_time(time);
        give_input();
        const bool states_changed = engine_.flush();
        if (const std::optional<tick_counts> ticks = engine_.take_ticks())
            shared_->meter.count(*ticks);
        for (const core::log_line& line : engine_.log())
            shared_->logger->log(log_level(line.level), "redlock: {}", line.text);
        engine_.log().clear();
        if (states_changed) {
            const std::scoped_lock guard{shared_->statuses_mutex};
            shared_->statuses = engine_.statuses();
        }
        if (engine_.closed()) {
            for (submission& late : stop())
                answer_too_late(late, running_);
        } else {
            update_links();
            update_timer();
        }
        deliver();
        if (fake != nullptr)
            fake->on_step(false);
    }

    void open(std::size_t index) {
        link& each = links_[index];
        if (const core::node_address& wanted = engine_.address(index); wanted != each.to.address)
            each.to = {wanted, std::make_shared<locator>(wanted.host, wanted.port),
                       wanted.tls ? tls_ : nullptr};
        if (const auto& fake = shared_->test_double)
            each.open = fake->connect(executor_, shared_from_this(), index, each.to.address);
        else
            each.open = std::make_shared<connection>(executor_, shared_from_this(), index, each.to);
        each.open->open();
    }

    void update_links() {
        links_.resize(engine_.links());
        for (std::size_t index = 0; index != engine_.links(); ++index) {
            link& each = links_[index];
            if (const core::connection_id wanted = engine_.connection(index); wanted != each.id) {
                if (each.open)
                    std::exchange(each.open, nullptr)->abandon();
                each.id = wanted;
                if (wanted != core::no_connection)
                    open(index);
            }
            if (std::string& output = engine_.output(index); !output.empty())
                each.open->send(output);
        }
    }

    /// A timer that fires too early costs only one idle step, so it is never moved to a later time.
    /// But one that is overdue is set again, in case a forked child's event loop has taken its
    /// event.
    void update_timer() {
        const core::time_point deadline = engine_.deadline();
        if (deadline < timer_set_for_ || timer_set_for_ < now_ - std::chrono::milliseconds{10}) {
            const auto& fake = shared_->test_double;
            timer_set_for_ = deadline;
            timer_.expires_at(deadline - (fake ? fake->skipped() : core::duration{}));
        }
        if (!std::exchange(timer_awaited_, true))
            timer_.async_wait([self = shared_from_this()](auto&&...) { self->on_timer(); });
    }

    void on_timer() {
        guarded([&] {
            timer_awaited_ = false;
            timer_set_for_ = core::never;
            step([&] { engine_.expire(); });
        });
    }

    void tell(const event& happened) {
        shared_->meter.count(happened);
        try {
            if (observer_)
                observer_(happened);
        } catch (...) { // NOLINT(bugprone-empty-catch): tracing must not cost anyone a lock.
        }
    }

    void deliver() {
        using enum event::kind;
        for (const auto& [lease, held_for, loss] : engine_.endings())
            tell({loss ? lost : released, lease->name(), held_for, lease->fence(), loss.get()});
        engine_.endings().clear();
        for (core::outcome& result : engine_.outcomes()) {
            const auto entry = waiters_.find(result.call);
            detail::completion waiter = std::move(entry->second.waiter);
            const core::time_point since = entry->second.acquiring_since;
            waiting_jobs_ -= entry->second.awaits_run ? 1U : 0U;
            ++completed_calls_;
            waiters_.erase(entry);
            if (result.lease) // A job's wait for its tick does not count as time to acquire.
                tell({acquired, result.lease->name(), now_ - std::min(since, now_),
                      result.lease->fence()});
            else if (since != core::never)
                tell({failed, result.report->name, now_ - since, 0, result.report.get()});
            waiter(result, running_);
        }
        engine_.outcomes().clear();
    }

    /// Returns the submissions that were never read.
    std::vector<submission> stop() {
        timer_.close();
        for (const link& each : std::exchange(links_, {})) {
            if (each.open)
                each.open->close();
        }
        return shared_->inbox.close();
    }

    asio::any_io_executor executor_;
    const asio::any_io_executor* running_ = &executor_;
    timer timer_;
    bool timer_awaited_ = false;
    bool has_heard_plain_text_ = false;
    core::time_point timer_set_for_ = core::never;

    std::shared_ptr<detail::backend> shared_;
    credentials_source credentials_;
    std::function<void(const event&)> observer_;
    std::shared_ptr<tls_context> tls_;
    core::time_point now_;
    core::engine engine_;
    std::vector<link> links_;
    std::vector<submission> submissions_;
    boost::unordered_flat_map<core::call_id, pending_call> waiters_;
    std::uint64_t completed_calls_ = 0;
    std::size_t waiting_jobs_ = 0;
};

} // namespace

void answer_too_late(submission& late, const asio::any_io_executor* running) {
    if (late.waiter) {
        core::outcome result = core::engine::answer_too_late(late.call, late.request);
        late.waiter(result, running);
    }
}

std::shared_ptr<detail::backend> start_driver(const asio::any_io_executor& executor,
                                              const core::settings& given,
                                              const client_options& options,
                                              std::shared_ptr<spdlog::logger> logger) {
    auto shared = std::make_shared<detail::backend>();
    shared->test_double = options.test_double;
    shared->logger = std::move(logger);
    shared->max_ttl = given.max_ttl;

    // The open inbox is what keeps the driver alive.
    const auto running = std::make_shared<driver>(executor, given, options, shared);
    shared->inbox.open(executor, [running] { running->wake(); });

    auto& service =
        asio::use_service<shutdown_service>(asio::query(executor, asio::execution::context));
    service.watch(running, [&doomed = *running] { doomed.abandon(); });
    service.watch(shared, [&inbox = shared->inbox] { inbox.forget_executor(); });

    running->wake();
    if (const auto& fake = shared->test_double) {
        const std::weak_ptr<driver_controls> controls = running;
        service.watch(fake, [&nodes = *fake, controls] { nodes.detach(controls); });
        fake->attach(controls, executor, given);
    }
    return shared;
}

} // namespace redlock::net
