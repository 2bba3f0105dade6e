#pragma once

#include "core/context.hpp"
#include "core/settings.hpp"
#include "core/time.hpp"

#include <redlock/detail/messages.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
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

    void set_time(instant now) noexcept { context_.world.now = now; }

    /// Link i is a connection to node i modulo their number. Once a call has waited, there are two
    /// for each node.
    [[nodiscard]] std::size_t links() const noexcept {
        return context_.nodes.size() + context_.nodes.listeners().size();
    }

    // Inputs. Those of a link are for the connection that `connection` names, and no older one.
    void submit(call_id call, detail::command request);
    void connected(std::size_t link, std::string_view local_ip,
                   const std::optional<credentials>& login);
    void received(std::size_t link, std::string_view bytes);
    void disconnected(std::size_t link, fault cause);

    /// Acts on the deadlines that have passed.
    void expire();

    /// Ends a close without waiting for the nodes.
    void finish_closing();

    /// Returns whether `statuses` changed.
    bool flush();

    // Outputs. The driver empties the mutable ones.
    [[nodiscard]] connection_id connection(std::size_t link) const noexcept;
    [[nodiscard]] std::string& output(std::size_t link) noexcept;
    [[nodiscard]] std::vector<detail::outcome>& outcomes() noexcept { return context_.outcomes; }
    [[nodiscard]] std::vector<ending>& endings() noexcept { return context_.endings; }
    [[nodiscard]] std::vector<notice>& notices() noexcept { return context_.world.notices; }
    [[nodiscard]] const std::vector<node_status>& statuses() const noexcept {
        return context_.nodes.statuses();
    }
    [[nodiscard]] time_point deadline() const noexcept;

    /// Every call has completed, and no connection is wanted.
    [[nodiscard]] bool closed() const noexcept { return closed_; }

    /// The outcome of a command whose lease or client is gone.
    static detail::outcome answer_too_late(call_id call, const detail::command& request);

private:
    bool route(call_id call, detail::acquire_command& request);
    bool route(call_id call, detail::adopt_command& request);
    bool route(call_id call, detail::acquire_all_command& request);
    bool route(call_id call, const detail::inspect_command& request);
    bool route(call_id call, const detail::observe_command& request);
    bool route(call_id call, const detail::break_command& request);
    bool route(call_id call, const detail::list_command& request);
    bool route(call_id call, const detail::wait_ready_command& request);
    bool route(call_id call, const detail::extend_command& request);
    bool route(call_id call, const detail::wait_lost_command& request);
    bool route(call_id call, const detail::release_command& request);
    bool route(call_id call, const detail::bequeath_command& request);
    bool route(call_id call, const detail::close_command& request);
    bool route(call_id call, const detail::cancel_command& request);

    /// Returns false if the client is closing, and throws if it is overloaded.
    template <class Operation, class... Arguments>
    bool admit(call_id call, Arguments&&... arguments);

    [[nodiscard]] listener* listener_at(std::size_t link) noexcept;
    void settle();
    void deliver_inner(detail::outcome& result);

    context context_;
    bool node_news_ = false;
    time_point close_by_ = never;
    std::vector<call_id> close_calls_;
    bool closed_ = false;
};

} // namespace redlock::core
