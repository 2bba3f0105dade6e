#include "core/nodes/prober.hpp"

#include "wire/lock_value.hpp"
#include "wire/replies.hpp"

#include <utility>

namespace redlock::core {

void prober::reconnect() noexcept {
    runs_info_ = awaits_info_ = was_replica_ = false;
    unanswered_ = 0;
    info_.clear();
    sent_signs_.clear();
}

void prober::probe(const target& to) {
    if (!runs_info_) {
        write_probe(to, true);
    } else if (!std::exchange(awaits_info_, true)) {
        info_asked_at_ = env_->now.steady;
        write_info(to, step::last_info_for_probe);
    }
}

void prober::end_batch(const target& to) {
    const bool is_due = terms_->is_due(index_);
    if (!runs_info_ && (is_due || to.guard.needs_info()))
        return write_probe(to, is_due);
    if (to.guard.needs_info())
        write_info(to, step::info);
    if (to.guard.checks_replication()) {
        wire::write_replication_check(to.out, *keys_);
        to.expected.expect(step::replication_check);
    }
    wire::write_marker_read(to.out, keys_->marker);
    to.expected.expect(step::marker_read, env_->now.steady);
    if (is_due)
        probe(to);
}

void prober::write_info(const target& to, step last) {
    for (const char* section : {"server", "replication", "memory", "stats"}) {
        wire::write_info(to.out, section);
        to.expected.expect(step::info);
    }
    wire::write_info(to.out, "commandstats");
    to.expected.expect(last);
}

void prober::write_probe(const target& to, bool with_terms) {
    using std::chrono::years;
    if (with_terms && to.server.had_marker) { // Each time, since a server may drop unused scripts.
        trace_.write_load(to.out);
        to.expected.expect(step::ignored);
    }
    if (with_terms) { // Redis 6 lets a script write although it lacks replicas.
        wire::write_empty_write(to.out, keys_->marker);
        to.expected.expect(step::write_check);
    }
    const wire::probe_request asked{
        .epoch = wire::to_text(env_->random.next_id()),
        .lifetime = std::chrono::floor<milliseconds>(env_->random.between(years{10}, years{20})),
        .had_marker = to.server.had_marker,
        .has_info = to.server.has_info,
        .info = runs_info_ ? std::string_view{info_} : std::string_view{},
        .stepped_within = to.guard.unrecorded_step(env_->now.steady),
        .announcement = with_terms ? std::optional{terms_->announce_to(index_)} : std::nullopt,
        .witnesses = with_terms ? to.witnesses.request(env_->now.steady) : wire::witness_request{}};
    wire::write_probe(to.out, *keys_, asked);
    to.expected.expect(with_terms ? step::announcement : step::probe,
                       runs_info_ ? info_asked_at_ : env_->now.steady);
    if (asked.stepped_within)
        to.guard.step_sent(env_->now.steady);
    ++unanswered_;
}

void prober::on_info(step asked, const wire::reply& from, const target& to) {
    info_ += "\r\n";
    if (from.type != wire::reply_type::error)
        info_ += wire::read_text(from);
    if (asked != step::last_info_for_probe)
        return;
    awaits_info_ = false;
    write_probe(to, true);
    sent_signs_.push_back(wire::signs_of_forgetting(std::exchange(info_, {})));
}

void prober::on_probe() {
    --unanswered_;
    if (!sent_signs_.empty()) {
        probed_signs_ = std::move(sent_signs_.front());
        sent_signs_.pop_front();
    }
}

bool prober::checks_confirm() {
    const bool info_is_same =
        info_.empty() || wire::signs_of_forgetting(std::exchange(info_, {})) == probed_signs_;
    return !std::exchange(was_replica_, false) && info_is_same;
}

} // namespace redlock::core
