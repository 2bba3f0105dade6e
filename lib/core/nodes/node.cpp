#include "core/nodes/node.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {

node::node(environment& env, const std::vector<node>& peers, agreement& terms, std::size_t index)
    : env_{&env},
      peers_{&peers},
      terms_{&terms},
      index_{index},
      guard_{env.settings},
      prober_{env, terms, index},
      link_{env},
      pipeline_{index} {}

void node::enter(stage next) {
    stage_ = next;
    watch();
    terms_->update();
}

void node::watch() {
    // A silent node keeps its connection for a while, so that releases follow their acquires.
    const duration timeout = env_->settings.node_timeout;
    if (stage_ == stage::connecting || !pipeline_.empty())
        link_.timeout.start(now(), stage_ == stage::silent ? 2 * timeout : timeout);
    else
        link_.timeout.stop();
}

void node::connect() {
    link_.open();
    known_ = {};
    prober_.reconnect();
    guard_.reconnect();
    enter(stage::connecting);
}

void node::connected(const std::optional<credentials>& login) {
    write_login(login, env_->settings.nodes[index_].database, prober_.witness(), link_.output,
                pipeline_);
    enter(stage::logging_in);
}

void node::disconnected(fault cause) {
    // Servers and proxies close healthy connections, and then the next one is likely to work.
    const bool expect_back = stage_ == stage::ready;
    if (expect_back) {
        link_.shorten_back_off();
        pipeline_.answer_all(answer::interrupted);
    }
    drop(std::move(cause), expect_back);
}

void node::drop(fault cause, bool expect_back) {
    fault_ = std::move(cause);
    expected_ = expect_back;
    pipeline_.answer_all(fault_.answer);
    // Only releases are sent again. A replayed acquire would outlive the validity counted for it.
    for (round_ptr& unanswered : pipeline_.clear()) {
        if (unanswered->asks<ask::release>())
            outbox_.owe(std::move(unanswered));
    }
    link_.close();
    terms_->note_disconnection(index_);
    enter(stage::backing_off);
}

void node::shut_down() {
    drop({answer::unreachable, "the client is closed"});
    link_.postpone(never);
}

time_point node::deadline() const noexcept {
    return std::min(
        {link_.timeout.deadline(), link_.retry_at(), stage_ == stage::ready ? next_probe_ : never});
}

std::string_view node::awaited() const noexcept {
    if (stage_ != stage::connecting)
        return "reply";
    return env_->settings.nodes[index_].tls ? "TLS connection" : "connection";
}

void node::on_deadline() {
    if (link_.timeout.expired(now())) {
        fault cause{answer::timed_out, fmt::format("no {} within node_timeout ({:g} s)", awaited(),
                                                   interval{env_->settings.node_timeout}.count())};
        if (stage_ != stage::ready)
            return drop(std::move(cause));
        fault_ = std::move(cause);
        enter(stage::silent);
        pipeline_.answer_all(answer::timed_out);
    } else if (now() >= link_.retry_at()) {
        connect();
    } else if (now() >= next_probe_ && stage_ == stage::ready) {
        send_probe();
    }
}

bool node::flush(batch& shared, std::size_t backlog_limit) {
    if (terms_->wants_probe(index_))
        send_probe();
    if (outbox_.queued() == 0 || (state() == node_state::connecting && backlog() <= backlog_limit))
        return false;
    outbox_.take(sending_);
    std::erase_if(sending_, [&](const round_ptr& next) { return !admit(next, backlog_limit); });
    if (sending_.empty())
        return true;

    const bool was_idle = pipeline_.empty();
    shared.encode(sending_, known_);
    known_.scripts |= shared.scripts();
    sending_.clear();
    link_.output += shared.bytes();
    pipeline_.expect(shared);
    if (shared.asks_for_votes())
        prober_.end_batch(probed());
    if (was_idle)
        watch();
    return true;
}

/// Whether to send a round. If not, it gets its answer here.
bool node::admit(const round_ptr& next, std::size_t backlog_limit) {
    claim& subject = next->claim();
    if (next->asks<ask::release>()) {
        if (!subject.written[index_]) {
            next->record(index_, answer::absent);
            return false;
        }
        if (stage_ == stage::ready)
            return true;
        next->record(index_, fault_.answer);
        if (stage_ != stage::silent)
            outbox_.owe(next);
        return stage_ == stage::silent;
    }

    if (subject.withdrawn)
        return false;
    if (stage_ != stage::ready) {
        next->record(index_, fault_.answer);
        return false;
    }
    if (standing().state == node_state::misconfigured) {
        next->record(index_, answer::misconfigured);
        return false;
    }
    if (pipeline_.backlog() > backlog_limit) {
        next->record(index_, answer::timed_out);
        return false;
    }
    if (wire::leaves_value(next->request()))
        subject.written.set(index_);
    known_.waiters = known_.waiters || next->asks<ask::wait>();
    return true;
}

void node::send_probe() {
    const bool was_idle = pipeline_.empty();
    prober_.probe(probed());
    next_probe_ = never;
    if (was_idle)
        watch();
}

void node::withdraw_terms() {
    if (is_ready()) {
        wire::write_withdrawal(link_.output, env_->settings.keys, terms_->own_terms());
        pipeline_.expect(step::ignored);
    }
}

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
        send_probe();
    } else if (progressed) {
        watch();
    }
}

void node::on_reply(const wire::reply& from) {
    const step asked = pipeline_.next();
    const bool refused = from.type == wire::reply_type::error;
    if (asked == step::locks)
        return refused ? on_refusal(asked, from.text) : on_answers(from);
    if (asked == step::occupy)
        return refused ? on_refusal(asked, from.text) : pipeline_.read_occupation(from);

    const time_point asked_at = pipeline_.asked_at();
    pipeline_.pop();
    if (stage_ == stage::logging_in) {
        if (auto cause = read_login_reply(asked, from, server_, link_.output, pipeline_))
            drop(std::move(*cause));
    } else if (asked == step::info || asked == step::last_info_for_probe) {
        prober_.on_info(asked, from, probed());
    } else if (asked == step::ignored ||
               (asked == step::write_check && !(refused && wire::is_write_refusal(from.text)))) {
        return;
    } else if (refused) {
        drop(fault_of(from.text));
    } else if (asked != step::marker_read) {
        on_probe(asked, asked_at, wire::read_probe(from));
    } else if (prober_.info_confirms() &&
               guard_.confirms(wire::within_a_century(wire::read_integer(from)), asked_at, now())) {
        count_votes();
    } else {
        pipeline_.discard_votes();
        if (!prober_.is_probing())
            send_probe();
    }
}

void node::on_answers(const wire::reply& from) {
    for (const round_ptr& release : pipeline_.read_answers(from, known_.waiters))
        outbox_.push(release);
}

void node::on_probe(step asked, time_point asked_at, const wire::probe& seen) {
    using std::chrono::microseconds;
    prober_.on_probe();
    if (seen.what == wire::probe::kind::replica) {
        server_.role = "replica";
        return drop(replica_fault());
    }
    const bool is_master = seen.what == wire::probe::kind::master;
    if (is_master && guard_.observe(seen, asked_at, now()))
        terms_->note_loss(index_);
    if (asked == step::announcement)
        terms_->hear(index_, seen);
    if (!is_master) {
        wire::expect(stage_ == stage::probing && prober_.on_info_needed());
        return send_probe();
    }
    wire::expect(seen.has_terms == (asked == step::announcement));
    if (is_listed_twice())
        return;

    server_.role = "master";
    server_.had_marker = true;
    write_error_ = seen.write_error.empty() ? "" : fault_of(seen.write_error).detail;
    if (seen.has_terms) {
        server_.round_trip = now() - asked_at;
        server_.clock_offset =
            seen.time - std::chrono::floor<microseconds>(env_->now.wall - (server_.round_trip / 2));
        clock_ahead_ = seen.time.time_since_epoch() -
                       std::chrono::ceil<microseconds>(now().time_since_epoch());
        next_probe_ = now() + env_->settings.health_check_interval;
    }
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
}

bool node::is_listed_twice() {
    represents_server_ = false;
    for (const node& other : *peers_) {
        if (other.represents_server_ && other.guard_.same_server(guard_)) {
            drop({answer::misconfigured,
                  fmt::format("it is the same server as {}; list each server once",
                              env_->settings.nodes[other.index_].label())});
            return true;
        }
    }
    represents_server_ = true;
    return false;
}

void node::count_votes() {
    if (standing().state == node_state::misconfigured)
        pipeline_.discard_votes(answer::misconfigured);
    else
        pipeline_.confirm_votes(counted());
}

void node::on_refusal(step asked, const std::string& error_reply) {
    const std::vector<round_ptr> refused = pipeline_.pop();
    // Nothing has run, so it is safe to send again. Not so after `occupy`, whose rounds have gone
    // on.
    const bool may_repeat = asked == step::locks;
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

vote_window node::counted() const noexcept {
    return {votes_from(),
            standing().state == node_state::voting ? terms_->votes_until(index_) : long_ago};
}

std::optional<std::int64_t> node::clock() const noexcept {
    if (!clock_ahead_)
        return std::nullopt;
    return (*clock_ahead_ + now().time_since_epoch()) / std::chrono::microseconds{1};
}

node_state node::state() const noexcept {
    if (stage_ == stage::ready) {
        const bool is_full = standing().state == node_state::voting && !write_error_.empty();
        return is_full ? node_state::unwritable : standing().state;
    }
    if (expected_)
        return node_state::connecting;
    if (fault_.refuses_writes)
        return node_state::unwritable;
    return fault_.answer == answer::misconfigured ? node_state::misconfigured
                                                  : node_state::unreachable;
}

std::string node::detail() const {
    if (stage_ != stage::ready)
        return fault_.detail;
    return state() == node_state::unwritable ? write_error_ : standing().reason;
}

std::size_t node::backlog() const noexcept {
    return outbox_.queued() + pipeline_.backlog();
}

bool node::has_work() const noexcept {
    return (stage_ == stage::ready && backlog() != 0) || (expected_ && !outbox_.empty());
}

} // namespace redlock::core
