#pragma once

#include "core/base/environment.hpp"
#include "core/base/settings.hpp"
#include "core/base/time.hpp"
#include "core/locks/claim_source.hpp"
#include "core/locks/commands.hpp"
#include "core/locks/lock_call.hpp"
#include "core/locks/lock_table.hpp"
#include "core/locks/scheduler.hpp"
#include "core/nodes/topology.hpp"

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redlock::core {

/// What makes one client's values differ from all others'.
struct identity {
    std::string host;
    std::int64_t process_id;
    wire::unique_id seed;
};

/// A whole client without I/O: it takes calls, bytes and the time, and gives bytes, outcomes and
/// its next deadline.
///
/// A driver repeats: `set_time`; any number of inputs; `flush`; then it takes the outputs. The
/// time must have been read after the inputs arrived.
class engine {
public:
    engine(settings given, const identity& self, instant now);
    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;
    ~engine() = default;

    void set_time(instant now) {
        env_.now = now;
        nodes_.on_time();
    }

    /// A link is one connection after another. Their number only grows, and the first are those of
    /// the listed nodes.
    [[nodiscard]] std::size_t links() const noexcept { return nodes_.links().size(); }

    // Inputs. Those of a link are for the connection that `connection` names, and no older one.
    void submit(call_id call, command request);
    void connected(std::size_t link, std::string_view local_ip,
                   const std::optional<credentials>& login);
    void received(std::size_t link, std::string_view bytes);
    void disconnected(std::size_t link, fault cause) {
        nodes_.links()[link]->disconnected(std::move(cause));
    }

    /// Acts on the deadlines that have passed.
    void expire();

    /// For `redlock::testing`: the leases on these names are lost. Returns whether there were any.
    bool take_away(const name_filter& is_chosen);

    /// Ends a close without waiting for the nodes.
    void finish_closing();

    /// Returns whether `statuses` changed.
    bool flush();

    // Outputs. The driver empties the mutable ones.
    [[nodiscard]] connection_id connection(std::size_t link) noexcept {
        return nodes_.links()[link]->link().connection();
    }
    [[nodiscard]] const node_address& address(std::size_t link) const noexcept {
        return nodes_.links()[link]->address();
    }
    [[nodiscard]] std::string& output(std::size_t link) noexcept {
        return nodes_.links()[link]->link().output;
    }
    [[nodiscard]] std::vector<outcome>& outcomes() noexcept { return operations_.outcomes(); }
    [[nodiscard]] std::vector<ending>& endings() noexcept { return operations_.endings(); }
    [[nodiscard]] std::vector<log_line>& log() noexcept { return env_.log; }
    [[nodiscard]] std::optional<tick_counts> take_ticks() noexcept {
        return std::exchange(env_.ticks, std::nullopt);
    }
    [[nodiscard]] const std::vector<node_status>& statuses() const noexcept {
        return nodes_.statuses();
    }
    [[nodiscard]] time_point deadline() const noexcept;

    /// Like `deadline`, but it leaves out the health checks while all nodes vote. A suspended
    /// process misses those too.
    [[nodiscard]] time_point idle_until() const noexcept;

    /// Every call has completed, and no connection is wanted.
    [[nodiscard]] bool closed() const noexcept { return stage_ == stage::closed; }

    /// The outcome of a command whose lease or client is gone.
    static outcome answer_too_late(call_id call, const command& request);

private:
    enum class stage : std::uint8_t { open, draining, closing, closed };

    // These return false if the command comes too late.
    bool route(call_id call, acquire_command& request);
    bool route(call_id call, adopt_command& request);
    bool route(call_id call, acquire_all_command& request);
    bool route(call_id call, const inspect_command& request);
    bool route(call_id call, const observe_command& request);
    bool route(call_id call, const break_command& request);
    bool route(call_id call, const list_command& request);
    bool route(call_id call, const waiters_command& request);
    bool route(call_id call, const history_command& request);
    bool route(call_id call, const repair_command& request);
    bool route(call_id call, await_run_command& request);
    bool route(call_id call, note_run_command& request);
    bool route(call_id call, const wait_ready_command& request);
    bool route(call_id call, const extend_command& request);
    bool route(call_id call, const wait_lost_command& request);
    bool route(call_id call, const release_command& request);
    bool route(call_id call, const transfer_command& request);
    bool route(call_id call, const drain_command& request);
    bool route(call_id call, const close_command& request);
    bool route(call_id call, const cancel_command& request);

    /// Returns false if the client is closing, and throws if it is overloaded.
    template <class Operation, class... Arguments>
    bool admit(call_id call, Arguments&&... arguments);

    [[nodiscard]] time_point now() const noexcept { return env_.now.steady; }
    void settle();
    void wake_sleepers();
    void follow_clocks();
    void repair_records();
    void on_recall(heard_recall& heard);
    void start_closing(error_code if_locks_are_held);

    environment env_;
    topology nodes_{env_};
    claim_source claims_;
    scheduler operations_{env_};
    lock_table table_{
        operations_}; // After the operations, since its lines are made of their members.
    capacity room_;
    acquire_services services_{nodes_, table_, claims_, room_};

    std::vector<std::optional<errc>> outages_; ///< Of each quorum.
    std::vector<duration> clock_offsets_;      ///< Of each quorum, when jobs were last told of it.
    std::bitset<max_nodes> recovering_;
    call_id repairing_ = no_call;

    stage stage_ = stage::open;
    time_point stage_ends_ = never;
    std::vector<call_id> close_calls_;
    std::vector<call_id> drain_calls_;
    error_code drain_result_;

    /// Whether it is closing with no lease left, and has yet to tell the nodes.
    bool may_withdraw_ = false;
};

} // namespace redlock::core
