#pragma once

#include "core/locks/acquire_request.hpp"
#include "core/locks/contention.hpp"
#include "core/locks/line.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <map>
#include <string_view>
#include <utility>

namespace redlock::core {

class holding;

/// What one client knows of each name: which of its calls wait for it, which owner has it, and
/// whether it was contended lately.
class lock_table {
public:
    void join_line(line_place& newcomer) { lines_[line_key(newcomer)].join(newcomer); }
    void leave_line(line_place& leaving, bool won, scheduler& operations);
    [[nodiscard]] line& line_of(const line_place& member) { return lines_.at(line_key(member)); }

    /// Gives a claim, whose lease has just ended, to the call whose turn it is. Returns false if
    /// there is none, and the claim must be released on the nodes.
    [[nodiscard]] bool pass_on(const claim& held, bool is_valid, scheduler& operations);

    /// From now on it passes nothing on.
    void stop_turns() noexcept { gives_turns_ = false; }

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
        return {member.asked().key, member.asked().slots.has_value()};
    }

    boost::unordered_flat_map<line_id, line> lines_;
    std::map<std::pair<owner, std::string_view>, holding*> owned_;
    core::contention contention_;
    bool gives_turns_ = true;
};

} // namespace redlock::core
