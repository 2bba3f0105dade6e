#pragma once

#include "checker/history.hpp"
#include "sim/world.hpp"

#include <cstddef>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace redlock::sim {

/// Compares what clients believe with what the nodes really hold, at every step.
///
/// A lease that rests on too little leads to two holders only if a rival asks at just the right
/// moment. This complains without one. It also checks the rules for turns.
class auditor {
public:
    /// With `checks_order`, it also expects what holds only while there is no fault.
    auditor(world& all, checker::history& record, bool checks_order);
    auditor(const auditor&) = delete;
    auditor& operator=(const auditor&) = delete;
    ~auditor() = default;

    void watch(client& who, const client_options& options);

    /// Just before the node loses keys.
    void note_forgetting(std::size_t node);
    void note_drain(const client& who);
    void note_break(const call& pending);
    void end_order() noexcept { checks_order_ = false; }

private:
    struct node_memory {
        time forgot_at = time::min();

        /// The locks that it lost, and until when each would have lived.
        struct lost_lock {
            std::string key;
            fake_server::entry entry;
            drifting_clock clock;
            time granted_after; ///< When the node had last forgotten before.
            time lost_at;
        };
        std::vector<lost_lock> lost{};

        std::set<std::string> values_set{};
    };

    /// All the leases that have had one value.
    struct grant {
        time first_at = forever;
        time broken_at = forever;
        bool is_lost = false;
    };

    class process final : public client::observer {
    public:
        process(auditor& owner, client& who, time max_ttl)
            : owner_{&owner}, who_{&who}, max_ttl_{max_ttl} {}

        [[nodiscard]] const client& who() const noexcept { return *who_; }
        void note_drain() noexcept { is_draining_ = true; }

    private:
        void on_bytes(std::string_view bytes) override;
        void on_lease(const call& granted) override;
        void on_step() override;

        void check_turn(const call& granted, const acquire_options& asked, const grant& earlier);
        void check_votes(const core::lease_state& lease, const acquire_options& asked);
        void check_fence(const core::lease_state& lease);
        void check_order(const call& granted);
        void expect(bool holds, std::string_view otherwise) const;
        [[nodiscard]] bool is_quorum(const std::function<bool(std::size_t node)>& agrees) const;

        auditor* owner_;
        client* who_;
        time max_ttl_;
        time started_at_ = owner_->all_->now();
        bool is_draining_ = false;
        /// With the end of the validity that each last had.
        std::vector<std::pair<call, time>> leases_;
        std::set<std::string, std::less<>> recalled_ids_;
    };

    resp::reply serve(std::size_t node, const words& command);
    void complain(std::string_view what);

    /// Whether the node's vote for this lease counts, and lasts until then.
    [[nodiscard]] bool backs(std::size_t node, const core::lease_state& lease, time until,
                             time max_ttl) const;

    world* all_;
    checker::history* record_;
    bool checks_order_;
    std::vector<node_memory> nodes_;
    std::deque<process> processes_;
    std::map<std::string, grant, std::less<>> grants_;
};

} // namespace redlock::sim
