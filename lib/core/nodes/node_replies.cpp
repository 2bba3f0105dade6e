// What a node does with its server's replies.

#include "core/nodes/node.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {

void node::received(std::string_view bytes) {
    link_.reader.feed(bytes);
    bool progressed = false;
    try {
        while (stage_ != stage::backing_off) {
            link_.reader.allow_nesting(!pipeline_.empty() && pipeline_.next() == step::hello);
            const wire::reply* next = link_.reader.next();
            if (next == nullptr)
                break;
            on_reply(*next);
            progressed = true;
        }
    } catch (const wire::protocol_error& bad) {
        drop(fault_of(bad));
    }

    if (pipeline_.empty() && (stage_ == stage::logging_in || stage_ == stage::silent)) {
        stage_ = stage::probing;
        if (now() < migrating_at_ + word_lasts + (2 * terms_->longest_ttl()))
            remove_marker();
        send_probe();
    } else if (progressed) {
        watch();
    }
}

void node::on_reply(const wire::reply& from) {
    if (replies_until_removed_ != 0)
        return skip_reply(from);
    const step asked = pipeline_.next();
    const bool refused = from.type == wire::reply_type::error;
    if (refused && wire::is_redirection(from.text) && (is_directed() || witnesses_.applies()))
        return on_redirection(from.text);
    if (asked == step::locks)
        return refused ? on_refusal(from.text) : on_answers(from);

    const time_point asked_at = pipeline_.asked_at();
    pipeline_.pop();
    if (stage_ == stage::logging_in) {
        if (auto cause = read_login_reply(asked, from, server_, link_.output, pipeline_))
            drop(std::move(*cause));
    } else if (asked == step::info || asked == step::last_info_for_probe) {
        prober_.on_info(asked, from, probed());
    } else if (asked == step::removal) {
        on_removal(from);
    } else if (asked != step::ignored) {
        on_check(asked, asked_at, from);
    }
}

void node::on_check(step asked, time_point asked_at, const wire::reply& from) {
    const bool refused = from.type == wire::reply_type::error;
    if (asked == step::write_check && !(refused && wire::is_write_refusal(from.text)))
        return;
    if (asked == step::probe && refused && from.text.starts_with("NOSCRIPT")) {
        prober_.on_probe();
        check_again();
    } else if (refused) {
        drop(fault_of(from.text));
    } else if (asked == step::replication_check) {
        prober_.on_replication_check(wire::read_integer(from) == 1);
    } else if (asked != step::marker_read) {
        on_probe(asked, asked_at, wire::read_probe(from));
    } else if (prober_.checks_confirm() &&
               guard_.confirms(wire::within_a_century(wire::read_integer(from)), asked_at, now())) {
        count_votes();
    } else {
        check_again();
    }
}

/// The check that ended a batch has not shown the node to be as it was.
void node::check_again() {
    pipeline_.discard_votes();
    if (!prober_.is_probing())
        send_probe();
}

/// A redirection is never followed: one server's word is no vote for another, and the target of an
/// ASK has only part of the slot.
void node::on_redirection(std::string_view error_reply) {
    if (!wire::is_migration(error_reply))
        return drop(fault_of(error_reply));
    migrating_at_ = now();
    remove_marker();
    replies_until_removed_ = pipeline_.size() - 1;
}

/// Makes a migration count as forgetting. One that is aborted may have moved locks away and left
/// the marker behind.
void node::remove_marker() {
    wire::write_marker_removal(link_.output, keys_->marker);
    pipeline_.expect(step::removal);
}

/// A reply of ASK counts as success too, since it means that the marker is not on this server.
void node::on_removal(const wire::reply& from) {
    if (from.type != wire::reply_type::error || wire::is_migration(from.text))
        migrating_at_ = long_ago;
}

/// Discards replies up to that of the marker's removal. Calls fail only then, since a program may
/// exit as soon as they do.
void node::skip_reply(const wire::reply& from) {
    if (--replies_until_removed_ != 0)
        return;
    on_removal(from);
    drop({answer::unconfirmed,
          "its hash slot is migrating; finish that, or run redis-cli --cluster fix"});
}

void node::on_answers(const wire::reply& from) {
    for (const round_ptr& release : pipeline_.read_answers(from, known_.waiters))
        outbox_.push(release);
}

void node::on_probe(step asked, time_point asked_at, const wire::probe& seen) {
    prober_.on_probe();
    if (seen.what == wire::probe::kind::replica) {
        server_.role = "replica";
        return drop(replica_fault());
    }
    const bool is_master = seen.what == wire::probe::kind::master;
    if (is_master && guard_.observe(seen, asked_at, now()))
        terms_->note_loss(index_);
    if (is_master)
        witnesses_.hear(seen, asked_at, now());
    if (asked == step::announcement)
        terms_->hear(index_, seen);
    if (!is_master) {
        wire::expect(stage_ == stage::probing && prober_.on_info_needed());
        return send_probe();
    }
    wire::expect(seen.has_terms == (asked == step::announcement));
    if (is_listed_twice())
        return;

    note_health(asked_at, seen);
    if (stage_ == stage::probing) {
        stage_ = stage::ready;
        ready_since_ = now();
    } else if (is_ready() && now() - ready_since_ >= env_->settings.health_check_interval) {
        link_.reset_back_off();
    }
    expected_ = false;
    outbox_.queue_owed();
    terms_->update();
    count_votes();
    if (guard_.unrecorded_step(now()))
        send_probe();
    else if (seen.has_terms)
        hurry_replicas();
}

void node::note_health(time_point asked_at, const wire::probe& seen) {
    using std::chrono::microseconds;
    server_.role = "master";
    server_.had_marker = true;
    write_error_ = seen.write_error.empty() ? "" : fault_of(seen.write_error).detail;
    if (!seen.has_terms)
        return;
    server_.round_trip = now() - asked_at;
    server_.clock_offset =
        seen.time - std::chrono::floor<microseconds>(env_->now.wall - (server_.round_trip / 2));
    clock_ahead_ =
        seen.time.time_since_epoch() - std::chrono::ceil<microseconds>(now().time_since_epoch());
    next_probe_ =
        now() + std::min(env_->settings.health_check_interval, witnesses_.probe_interval(now()));
}

/// Left alone, replicas acknowledge only once a second. WAIT holds up the connection, which costs
/// nothing while the node cannot vote.
void node::hurry_replicas() {
    if (const std::size_t replicas = witnesses_.take_replicas_to_hurry(now()); replicas != 0) {
        wire::write_wait(link_.output, replicas,
                         std::chrono::ceil<milliseconds>(env_->settings.patience() / 10));
        pipeline_.expect(step::ignored);
        send_probe();
    }
}

bool node::is_listed_twice() {
    represents_server_ = false;
    for (const node& other : *peers_) {
        if (other.represents_server_ && other.guard_.same_server(guard_)) {
            drop(
                {answer::misconfigured,
                 fmt::format("it is the same server as {}; list each server once", other.label())});
            return true;
        }
    }
    represents_server_ = true;
    return false;
}

void node::count_votes() {
    if (const std::optional<answer> barred = standing().refusal())
        pipeline_.discard_votes(*barred);
    else
        pipeline_.confirm_votes(counted());
}

void node::on_refusal(const std::string& error_reply) {
    const bool may_repeat = pipeline_.stands_alone();
    const std::vector<round_ptr> refused = pipeline_.pop();
    if (may_repeat && error_reply.starts_with("NOSCRIPT")) {
        known_.scripts.reset();
        for (const round_ptr& each : refused)
            outbox_.push(each);
        return;
    }
    const fault cause = fault_of(error_reply);
    for (const round_ptr& each : refused) {
        // One forbidden key denies a whole script call, before any of it has run.
        if (may_repeat && refused.size() > 1 && wire::is_denial(error_reply)) {
            each->isolate();
            outbox_.push(each);
            continue;
        }
        if (each->asks<ask::release>() && now() < each->started() + env_->settings.max_ttl)
            outbox_.owe(each);
        each->add({index_, cause.detail});
        each->record(index_, cause.answer);
    }
}

} // namespace redlock::core
