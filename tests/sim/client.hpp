#pragma once

#include "core/engine.hpp"
#include "core/locks/lease_state.hpp"
#include "net/meter.hpp"
#include "sim/clock.hpp"
#include "sim/server.hpp"

#include "core/locks/commands.hpp"
#include <redlock/options.hpp>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace redlock::sim {

/// A call, and in time its outcome.
struct call_record : core::outcome {
    /// Of a call for one name.
    std::optional<acquire_options> options{};

    time started_at{};
    std::optional<time> completed_at{};
    std::function<void(const call_record&)> then{};

    [[nodiscard]] time took() const { return completed_at.value() - started_at; }
};

using call = std::shared_ptr<call_record>;

/// The way between one client and one server.
struct route {
    std::size_t server = 0;                        ///< Where new connections go.
    time latency = std::chrono::microseconds{500}; ///< Each way.
    time notice_delay{};                           ///< On top of that.
    bool holds_requests = false;
    bool holds_replies = false;
    bool loses_notices = false;

    /// Changes replies on their way.
    std::function<std::string(const std::string&)> tamper{};

    std::size_t connections_made = 0; ///< For commands.
};

/// What clients call the server at this place in the world's nodes.
core::node_address address_of(std::size_t server);

/// A process with the production engine in it. Calls take effect when the world next runs.
class client {
public:
    /// It has a route to each of `servers`, and is given the addresses in `listed`.
    client(const time& now, const client_options& options, const std::vector<std::size_t>& servers,
           std::vector<core::node_address> listed, std::uint64_t number, drifting_clock clock);

    call submit(core::command request);
    call acquire(std::string_view name, const acquire_options& options = {});
    call try_acquire(std::string_view name, const acquire_options& options = {});
    call acquire_all(std::vector<std::string> names, const acquire_options& options = {},
                     bool wait = true);
    call extend(const call& lease, std::optional<interval> ttl = {});
    call wait_lost(const call& lease);
    call release(const call& lease);
    call transfer(const call& lease, key_kind successor, std::optional<interval> lifetime = {});
    call adopt(std::string_view exported, const acquire_options& options = {});
    void cancel(const call& pending, const call& lease = nullptr);

    /// What `lease::remaining` would say.
    [[nodiscard]] time remaining(const call& lease) const;

    /// When that will be nothing, in true time.
    [[nodiscard]] time valid_until(const call& lease) const {
        return clock_.when(clock_.read(*now_) + remaining(lease));
    }

    [[nodiscard]] bool valid(const call& lease) const { return remaining(lease) > time{}; }

    [[nodiscard]] node_state state_of(std::size_t node) const {
        return engine_.statuses().at(node).state;
    }

    /// When it next has something to do of its own accord.
    [[nodiscard]] time next_wake() const;
    void wake();

    /// Gives the engine an input, and completes the calls that this decides.
    void step(const std::function<void(core::engine&)>& input);

    [[nodiscard]] core::engine& engine() noexcept { return engine_; }
    [[nodiscard]] drifting_clock& clock() noexcept { return clock_; }
    [[nodiscard]] const std::string& ip() const noexcept { return ip_; }
    [[nodiscard]] std::size_t pending_calls() const noexcept { return pending_.size(); }

    /// The route that a link's connection takes now.
    [[nodiscard]] route& route_of(std::size_t link);

    std::vector<route> routes;
    std::vector<core::connection_id> connections; ///< The latest of each link.
    std::vector<core::log_line> log;
    net::meter meter;
    time wall_step{};

    /// A paused process neither runs its timer nor reads its sockets.
    bool paused = false;
    time resumed_at = time::min();

    std::function<void()> after_step;

    /// Sees all that happens in the process.
    class observer {
    public:
        virtual void on_bytes(std::string_view bytes) = 0;
        virtual void on_lease(const call& granted) = 0;
        virtual void on_step() = 0;

    protected:
        ~observer() = default;
    };

    observer* audit = nullptr;

private:
    [[nodiscard]] core::instant reading() const;
    call ask(std::string_view name, const acquire_options& options, bool wait);

    const time* now_;
    std::vector<core::node_address> routed_;
    route nowhere_{.holds_requests = true};
    drifting_clock clock_;
    std::string ip_;
    core::engine engine_;
    core::call_id last_call_ = core::no_call;
    std::vector<std::pair<core::call_id, core::command>> inbox_;
    std::map<core::call_id, call> pending_;
};

} // namespace redlock::sim
