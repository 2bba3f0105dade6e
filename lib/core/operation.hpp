#pragma once

#include "core/deadlines.hpp"
#include "core/round.hpp"

#include <redlock/detail/messages.hpp>
#include <redlock/report.hpp>

namespace redlock::core {

using detail::call_id;
using detail::no_call;

struct context;

/// `boost::asio::error::operation_aborted`, which the core cannot name.
error_code aborted() noexcept;

/// A call or a lease in progress: a state machine that answers and alarms move forward.
class operation : public alarm, private round_listener {
public:
    operation(context& shared, call_id id) noexcept : context_{&shared}, id_{id} {}
    operation(const operation&) = delete;
    operation& operator=(const operation&) = delete;
    virtual ~operation() = default;

    [[nodiscard]] call_id id() const noexcept { return id_; }

    virtual void start() = 0;

    /// Ends `call` with `operation_aborted`, if that is a call of this operation's.
    virtual void cancel(call_id call) = 0;

    /// The client is closing.
    virtual void close() { cancel(id_); }

    /// Follows `await_node_change`.
    virtual void on_node_change() {}

    void on_alarm() override {}

protected:
    virtual void on_progress(round& /*from*/, std::size_t /*node*/) {}

    [[nodiscard]] context& shared() const noexcept { return *context_; }
    [[nodiscard]] time_point now() const noexcept;

    watched_round watch(round_ptr started) noexcept { return {std::move(started), *this}; }
    void wake_at(time_point at) noexcept;
    void await_node_change();

    void complete(detail::outcome result);
    void complete(call_id call, report said, error_code code);

    /// No member is called after this. The object lives until the engine's next flush.
    void retire();

private:
    void on_answer(round& from, std::size_t node) final {
        if (!retired_)
            on_progress(from, node);
    }

    context* context_;
    call_id id_;
    bool retired_ = false;
};

} // namespace redlock::core
