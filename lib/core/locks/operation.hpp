#pragma once

#include "core/base/deadlines.hpp"
#include "core/base/environment.hpp"
#include "core/base/round.hpp"
#include "core/locks/commands.hpp"

#include <redlock/report.hpp>

#include <functional>
#include <optional>
#include <string_view>

namespace redlock::core {

class holding;
class lease_calls;
class scheduler;
struct hand_off;
struct lease_terms;

using name_filter = std::function<bool(std::string_view name)>;

/// Calls that operations make themselves are numbered from here.
inline constexpr call_id first_inner_call = call_id{1} << 63U;

/// A call or a lease in progress: a state machine that answers and alarms move forward.
class operation : public alarm, private round_observer {
public:
    operation(scheduler& owner, call_id id) noexcept : scheduler_{&owner}, id_{id} {}
    operation(const operation&) = delete;
    operation& operator=(const operation&) = delete;
    virtual ~operation() = default;

    [[nodiscard]] call_id id() const noexcept { return id_; }

    virtual void start() = 0;

    /// Ends `call` with `operation_aborted`, if that is a call of this operation's.
    virtual void cancel(call_id call) = 0;

    /// The client takes no more locks.
    virtual void drain() {}

    /// Whether a client that drains should wait for it.
    [[nodiscard]] virtual bool holds_lock() const noexcept { return false; }

    /// If it is a lease on one of these names, it is lost. Returns whether it was.
    virtual bool take_away(const name_filter& /*is_chosen*/) { return false; }

    /// The client is closing.
    virtual void close() { cancel(id_); }

    /// Called after `scheduler::nudge`, or when `await_node_change` or `await_end_of_outage` ends.
    virtual void on_news() {}

    /// Called when there is room for the attempt that the operation has waited to make.
    virtual void on_admitted() {}

    virtual void on_hand_off(const hand_off& /*heard*/) {}

    /// Another client wants its lock, which is therefore not to linger.
    virtual void on_recall() {}

    /// It has waited in a line, and gets its lease from a grant that another call has won.
    virtual void on_turn(holding& /*held*/) {}

    /// The outcome of a call that came from `new_inner_call`. A lease left in it is released.
    virtual void on_inner_outcome(outcome& /*result*/) {}

    void on_alarm() override {}

    /// What has stood in its way, if that is known.
    [[nodiscard]] virtual std::optional<report> obstacle_so_far() const { return std::nullopt; }

    /// Null unless it is a lease.
    [[nodiscard]] virtual lease_calls* as_lease() noexcept { return nullptr; }

protected:
    virtual void on_progress(round& /*from*/, std::size_t /*node*/) {}

    [[nodiscard]] scheduler& operations() const noexcept { return *scheduler_; }
    [[nodiscard]] time_point now() const noexcept;
    [[nodiscard]] const settings& config() const noexcept;
    [[nodiscard]] random_source& random() const noexcept;

    watched_round watch(round_ptr started) noexcept { return {std::move(started), *this}; }
    void wake_at(time_point at) noexcept;
    void await_node_change();
    void await_end_of_outage();
    [[nodiscard]] call_id new_inner_call();

    void complete(outcome result);
    void complete(call_id call, report said, error_code code);

    /// No member is called after this. The object lives until the engine's next flush.
    void retire();

private:
    void on_answer(round& from, std::size_t node) final {
        if (!retired_)
            on_progress(from, node);
    }

    scheduler* scheduler_;
    call_id id_;
    bool retired_ = false;
};

/// An operation that a lease's calls go to.
class lease_calls {
public:
    [[nodiscard]] virtual bool has_entry(call_id entry) const noexcept = 0;
    virtual void extend(call_id call, std::optional<milliseconds> ttl) = 0;
    virtual void wait_lost(call_id call, call_id entry) = 0;
    virtual void release(call_id call, call_id entry) = 0;

    /// Applies these terms from now on, to a lease that has so far renewed itself without limit.
    virtual void change_terms(const lease_terms& terms) = 0;

    /// Throws `redlock::error` and changes nothing, or ends the lease.
    virtual void transfer(call_id call, key_kind successor, std::optional<interval> lifetime) = 0;

protected:
    ~lease_calls() = default;

    /// Throws `redlock::error` if a lease with so many pending calls can take no more.
    static void admit_wait(std::size_t pending);
};

} // namespace redlock::core
