#pragma once

#include "core/operation.hpp"
#include "core/settings.hpp"

#include <boost/intrusive/list.hpp>

#include <cstdint>
#include <optional>

namespace redlock::core {

/// A waiting call outlasts a pause, but not a ttl that is shorter than its round trips.
inline constexpr unsigned most_slow_attempts = 3;

/// A call that wants a lease. Those that wait for the same key stand in a line, and only the first
/// queues on the nodes, so that any number of them cost the nodes what one does.
class contender : public operation,
                  public boost::intrusive::list_base_hook<
                      boost::intrusive::link_mode<boost::intrusive::normal_link>> {
public:
    contender(context& shared, call_id id, acquire_request asked)
        : operation{shared, id}, asked_{std::move(asked)} {}

    void start() final;
    void cancel(call_id call) final;
    void on_news() final { resume(); }
    void on_alarm() final { resume(); }

    /// What has stood in the way, if that is known.
    [[nodiscard]] virtual std::optional<report> obstacle_so_far() const = 0;

protected:
    /// Goes on from wherever it is. It is this call's turn, and its time is not up.
    virtual void advance() = 0;

    /// What the nodes have said to an attempt that is not decided.
    [[nodiscard]] virtual report unfinished(error_code code) const;

    /// Takes back all that it has asked of the nodes.
    virtual void withdraw() = 0;

    [[nodiscard]] const acquire_request& asked() const noexcept { return asked_; }

    void resume();

    /// Completes the call with another entry if its owner has the lock. Returns whether it did.
    [[nodiscard]] bool reenter();

    /// Returns false, and waits for its turn, if someone ahead in the line is to do that.
    [[nodiscard]] bool may_queue();

    /// Whether it, or the call before it in the line, has found the lock taken.
    [[nodiscard]] bool expects_queue() const noexcept { return expects_queue_; }
    void expect_queue() noexcept { expects_queue_ = true; }

    /// Zero until the nodes have settled one.
    [[nodiscard]] std::int64_t ticket() const noexcept { return ticket_; }
    void keep_ticket(std::int64_t ticket) noexcept { ticket_ = ticket; }

    /// Leaves the line and retires, for the caller to complete.
    void succeed();
    void fail(report why);

private:
    /// Whether it can succeed at the same time as others of its kind.
    [[nodiscard]] bool is_sociable() const noexcept { return asked_.shared || asked_.slots != 0; }

    void give_up(error_code code);
    void leave_line(bool won);
    void unpark();

    acquire_request asked_;
    std::int64_t ticket_ = 0;

    /// Readers up to this place in the line came before it queued, and so share its ticket.
    std::uint64_t ticket_covers_ = 0;

    std::uint64_t place_ = 0; ///< Zero if it is in no line.
    bool parked_ = false;
    bool expects_queue_ = false;
    bool queues_ = false;
};

struct line {
    boost::intrusive::list<contender, boost::intrusive::constant_time_size<false>> members{};
    std::uint64_t arrivals = 0;
    bool has_served = false;
};

} // namespace redlock::core
