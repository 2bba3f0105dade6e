#pragma once

#include "core/locks/acquire_request.hpp"
#include "core/locks/contention.hpp"
#include "core/locks/line.hpp"
#include "core/locks/tenure.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

namespace redlock::core {

/// What one client knows of each name: which of its calls wait for it, who gets it next, which
/// owner has it, and whether it was contended lately.
class lock_table {
public:
    explicit lock_table(scheduler& operations) noexcept : operations_{&operations} {}

    void join_line(line_place& newcomer);
    void leave_line(line_place& leaving, bool won);
    [[nodiscard]] line& line_of(const line_place& member) { return lines_.at(line_key(member)); }

    /// Lets a parked call go to the nodes, if it is first and is to have no turn.
    [[nodiscard]] bool try_unpark(const line_place& waiter);

    /// The most turns that could follow this call's, on the grant that it wins.
    [[nodiscard]] std::uint16_t turns_after(const line_place& winner);

    void begin_tenure(node_set& nodes, holding& held, const grant& won, const line_place& winner);

    /// Ends the key's tenure, if any. An idle lock is released, and a call that waited for a turn
    /// goes to the nodes.
    void end_tenure(std::string_view key);
    void end_tenures();

    /// A lease on the tenure has ended. Gives the next its turn, or lets the lock linger. Returns
    /// false if the tenure is over instead.
    [[nodiscard]] bool pass_on(std::string_view key);

    /// The lock that lingers under this call's key, if the call can have it now, or else null. A
    /// lingering lock that the call cannot have is released.
    [[nodiscard]] holding* take_idle(const acquire_request& asked);

    void recall(std::string_view key) { tenures_.at(key)->recall(); }

    /// `key` must last until `remove_owner`.
    void add_owner(const owner& who, std::string_view key, holding& held);
    void remove_owner(const owner& who, std::string_view key, const holding& held);

    /// The lease that this request would re-enter, or null.
    [[nodiscard]] holding* owned_for(const acquire_request& asked) const;

    [[nodiscard]] core::contention& contention() noexcept { return contention_; }

private:
    /// A view of the first member's key, and whether it is a semaphore's.
    using line_id = std::pair<std::string_view, bool>;

    static line_id line_key(const line_place& member) noexcept {
        return {member.asked().key, member.asked().slots != 0};
    }

    [[nodiscard]] tenure* tenure_of(std::string_view key) const;
    [[nodiscard]] const line* line_for_lock(std::string_view key) const;

    scheduler* operations_;
    boost::unordered_flat_map<line_id, line> lines_;
    boost::unordered_flat_map<std::string_view, std::unique_ptr<tenure>> tenures_;
    std::map<std::pair<owner, std::string_view>, holding*> owned_;
    std::set<std::tuple<owner, std::string_view, call_id>> waiting_owners_;
    core::contention contention_;
};

} // namespace redlock::core
