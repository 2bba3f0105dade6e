#include "core/nodes/node.hpp"

#include "wire/probe.hpp"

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
