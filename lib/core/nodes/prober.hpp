#pragma once

#include "core/base/environment.hpp"
#include "core/nodes/agreement.hpp"
#include "core/nodes/confirmation.hpp"
#include "core/nodes/handshake.hpp"
#include "core/nodes/pipeline.hpp"
#include "core/nodes/restart_guard.hpp"
#include "wire/probe.hpp"

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <utility>

namespace redlock::core {

/// Writes the commands that check on one node: its probes, and the check that ends each batch of
/// votes.
///
/// Some servers deny INFO to scripts. For those it runs INFO itself and passes the text to the
/// probe, and after a batch it compares the text with the one that the last probe had.
class prober {
public:
    /// The connection to write to, and what it has to answer.
    struct target {
        std::string& out;
        pipeline& expected;
        restart_guard& guard;
        confirmation& witnesses;
        const server_facts& server;
    };

    prober(environment& env, agreement& terms, std::size_t index, const wire::own_keys& keys,
           unsigned database)
        : env_{&env}, terms_{&terms}, index_{index}, keys_{&keys}, trace_{keys.marker, database} {}

    [[nodiscard]] const wire::trace& trace() const noexcept { return trace_; }

    /// The next probe is the first on a new connection.
    void reconnect() noexcept;

    /// Starts a probe that exchanges terms.
    void probe(const target& to);
    void end_batch(const target& to);

    /// Takes the reply to `step::info` or `step::last_info_for_probe`.
    void on_info(step asked, const wire::reply& from, const target& to);

    /// A probe has been answered.
    void on_probe();

    /// Whether it has started a probe that has not been answered.
    [[nodiscard]] bool is_probing() const noexcept { return awaits_info_ || unanswered_ != 0; }

    /// A probe has said that it needs the text of INFO. Returns false if it had been given the
    /// text.
    [[nodiscard]] bool on_info_needed() noexcept { return !std::exchange(runs_info_, true); }

    /// Takes the reply to `step::replication_check`.
    void on_replication_check(bool passed) noexcept { was_replica_ = !passed; }

    /// Whether the checks that came between a batch and its read of the marker show no loss.
    [[nodiscard]] bool checks_confirm();

private:
    static void write_info(const target& to, step last);
    void write_probe(const target& to, bool with_terms);

    environment* env_;
    agreement* terms_;
    std::size_t index_;
    const wire::own_keys* keys_;
    wire::trace trace_;
    bool runs_info_ = false;
    bool awaits_info_ = false;
    bool was_replica_ = false;
    time_point info_asked_at_;
    std::size_t unanswered_ = 0;
    std::string info_;

    // `wire::signs_of_forgetting` of the INFO text in each unanswered probe, and in the last probe
    // that was answered.
    std::deque<std::string> sent_signs_;
    std::string probed_signs_;
};

} // namespace redlock::core
