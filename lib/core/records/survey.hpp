#pragma once

#include "core/base/round.hpp"
#include "core/locks/scheduler.hpp"
#include "core/nodes/node_set.hpp"
#include "wire/journal.hpp"

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace redlock::core {

/// Reads a name's key and journal on every node that it can reach, and copies to each node what it
/// lacks. What any one node has counts, even a node that does not vote: nobody renews these keys,
/// so they may be left on a minority.
class survey final : round_observer {
public:
    /// It nudges `caller` when it has read, and when it has copied. `own` are facts that the nodes
    /// may not have yet, and that they are to keep for `lifetime`.
    survey(scheduler& operations, call_id caller, node_set& nodes, std::string key,
           std::chrono::sys_seconds since = {}, std::span<const wire::fact> own = {},
           milliseconds lifetime = {});
    survey(const survey&) = delete;
    survey& operator=(const survey&) = delete;
    ~survey() = default;

    [[nodiscard]] bool has_read() const noexcept {
        return reading().answers().count(answer::pending) == 0;
    }
    [[nodiscard]] bool has_copied() const noexcept { return has_read() && pending_copies_ == 0; }

    [[nodiscard]] const node_set& nodes() const noexcept { return *nodes_; }

    // The remaining members are valid only once `has_read` is true.
    [[nodiscard]] const round& reading() const noexcept { return *reading_.get(); }
    [[nodiscard]] const std::optional<wire::journal_view>& view(std::size_t node) const {
        return views_[node];
    }

    /// In the order of their ticks.
    [[nodiscard]] const std::set<wire::fact>& facts() const noexcept { return facts_; }

    /// A record that is not void.
    [[nodiscard]] const std::optional<holder>& record() const noexcept { return record_; }

    /// Whether any node has the key with this value's id.
    [[nodiscard]] bool shows(std::string_view value) const;

    /// The value on most nodes, with the longest that it has left on any. Nothing if a quorum has
    /// no key, or only a record.
    [[nodiscard]] std::optional<holder> lock_holder() const;

private:
    void on_answer(round& from, std::size_t node) override;
    void merge();
    void copy_to(std::size_t node, const wire::journal_view& there);

    scheduler* operations_;
    call_id caller_;
    node_set* nodes_;
    milliseconds lifetime_;
    watched_round reading_;
    std::vector<std::optional<wire::journal_view>> views_;
    std::set<wire::fact> facts_;
    std::optional<holder> record_;
    std::vector<watched_round> copies_;
    std::size_t pending_copies_ = 0;
};

} // namespace redlock::core
