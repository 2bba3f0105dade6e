#include "core/nodes/node.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

witness_kind witnesses_of(const node_address& listed, const wire::own_keys& keys) {
    if (keys.in_cluster())
        return witness_kind::cluster_nodes;
    return listed.group ? witness_kind::sentinels : witness_kind::replicas;
}

} // namespace

node::node(const context& shared, std::size_t index, const node_address& listed)
    : env_{&shared.env},
      peers_{&shared.peers},
      terms_{&shared.terms},
      keys_{&shared.keys},
      index_{index},
      listed_{&listed},
      address_{is_directed() ? node_address{} : listed},
      server_{.in_cluster = keys_->in_cluster()},
      guard_{env_->settings},
      witnesses_{env_->settings, witnesses_of(listed, *keys_), listed.replicas},
      prober_{*env_, *terms_, index, *keys_, listed.database},
      link_{*env_},
      pipeline_{index} {
    if (is_directed())
        link_.postpone(never);
}

std::string node::label() const {
    return keys_->in_cluster() && !address_.host.empty() ? address_.label() : listed_->label();
}

void node::follow(const finding& found) {
    if (found.master && *found.master != address_) {
        const fault moved{answer::unconfirmed, "its master has changed"};
        if (link_.is_open())
            disconnected(moved);
        if (!address_.host.empty())
            fault_ = moved;
        expected_ = true;
        address_ = *found.master;
        witnesses_.follow({}, now());
        link_.reset_back_off();
        link_.postpone(now());
    } else if (found.problem) {
        fault_ = *found.problem;
        expected_ = false;
    }
    witnesses_.follow(found, now());
    terms_->update();
}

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
    witnesses_.reconnect(now());
    replies_until_removed_ = 0;
    enter(stage::connecting);
}

void node::connected(const std::optional<credentials>& login) {
    write_login(login, address_.database, prober_.trace(), link_.output, pipeline_);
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
    if (cause.is_demoted && (is_directed() || witnesses_.applies()))
        cause = {answer::unconfirmed, "it does not act as master now: " + cause.detail};
    fault_ = std::move(cause);
    expected_ = expect_back;
    stage_ = stage::backing_off; // So that the reports of the calls that end here give the cause.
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
    return address_.tls ? "TLS connection" : "connection";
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
    if (terms_->wants_probe(index_) ||
        (witnesses_.wants_probe() && is_ready() && !prober_.is_probing()))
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
    if (const std::optional<answer> barred = standing().refusal()) {
        next->record(index_, *barred);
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
        wire::write_withdrawal(link_.output, *keys_, terms_->own_terms());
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
    } else if (asked == step::removal) {
        on_removal(from);
    } else if (asked == step::ignored ||
               (asked == step::write_check && !(refused && wire::is_write_refusal(from.text)))) {
        return;
    } else if (asked == step::probe && refused && from.text.starts_with("NOSCRIPT")) {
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

/// It never follows one: a server's word is no vote for another, and ASK leads to half a slot.
void node::on_redirection(std::string_view error_reply) {
    if (!wire::is_migration(error_reply))
        return drop(fault_of(error_reply));
    migrating_at_ = now();
    remove_marker();
    replies_until_removed_ = pipeline_.size() - 1;
}

/// A migration that is aborted may have taken locks, and left the marker.
void node::remove_marker() {
    wire::write_marker_removal(link_.output, keys_->marker);
    pipeline_.expect(step::removal);
}

/// ASK says that the marker is not there.
void node::on_removal(const wire::reply& from) {
    if (from.type != wire::reply_type::error || wire::is_migration(from.text))
        migrating_at_ = long_ago;
}

/// Calls end only after the removal, since a program may exit as soon as they do.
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
    if (fault_.answer == answer::unconfirmed)
        return node_state::unconfirmed;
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
