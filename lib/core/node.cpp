#include "core/node.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {
node::node(environment& world, const std::vector<node>& peers, std::size_t index)
    : world_{&world},
      peers_{&peers},
      index_{index},
      next_contact_{world.now.steady},
      trust_{world.settings},
      pipeline_{index} {}

connection_id node::connection() const noexcept {
    return stage_ == stage::backing_off ? no_connection : connection_;
}

void node::enter(stage next) {
    stage_ = next;
    watch();
}

void node::watch() {
    // A silent node keeps its connection for a while, so that releases follow their acquires.
    const duration timeout = world_->settings.node_timeout;
    if (stage_ == stage::connecting || !pipeline_.empty())
        watchdog_.start(now(), stage_ == stage::silent ? 2 * timeout : timeout);
    else
        watchdog_.stop();
}

void node::connect() {
    ++connection_;
    reader_ = {};
    probed_at_ = never;
    cached_scripts_.reset();
    trust_.reconnect();
    enter(stage::connecting);
}

void node::connected(const std::optional<credentials>& login) {
    write_login(login, world_->settings.nodes[index_].database, output_, pipeline_);
    enter(stage::logging_in);
}

void node::disconnected(fault cause) {
    // Servers and proxies close healthy connections, and then the next one is likely to work.
    const bool expect_back = stage_ == stage::ready;
    if (expect_back) {
        failures_ = std::min(failures_, 1U);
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
        if (unanswered->request().action == action::release)
            outbox_.owe(std::move(unanswered));
    }
    output_.clear();
    next_contact_ = now() + world_->random.back_off(++failures_);
    enter(stage::backing_off);
}

void node::shut_down() {
    drop({answer::unreachable, "the client is closed"});
    next_contact_ = never;
}

time_point node::deadline() const noexcept {
    const bool idle = stage_ == stage::backing_off || stage_ == stage::ready;
    return std::min(watchdog_.deadline(), idle ? next_contact_ : never);
}

std::string_view node::awaited() const noexcept {
    if (stage_ != stage::connecting)
        return "reply";
    return world_->settings.nodes[index_].tls ? "TLS connection" : "connection";
}

void node::on_deadline() {
    if (watchdog_.expired(now())) {
        fault cause{answer::timed_out,
                    fmt::format("no {} within node_timeout ({:g} s)", awaited(),
                                interval{world_->settings.node_timeout}.count())};
        if (stage_ != stage::ready)
            return drop(std::move(cause));
        fault_ = std::move(cause);
        enter(stage::silent);
        pipeline_.answer_all(answer::timed_out);
    } else if (now() >= next_contact_ && stage_ == stage::backing_off) {
        connect();
    } else if (now() >= next_contact_ && stage_ == stage::ready) {
        send_probe();
    }
}

bool node::flush(batch& shared, std::size_t backlog_limit) {
    if (outbox_.queued() == 0 || (expected_ && backlog() <= backlog_limit))
        return false;
    outbox_.take(sending_);
    std::erase_if(sending_, [&](const round_ptr& next) { return !admit(next, backlog_limit); });
    if (sending_.empty())
        return true;

    const bool was_idle = pipeline_.empty();
    shared.encode(sending_, cached_scripts_);
    cached_scripts_ |= shared.scripts();
    sending_.clear();
    output_ += shared.bytes();
    pipeline_.expect(shared);
    if (shared.asks_for_votes() && trust_.needs_probes()) {
        send_probe();
    } else if (shared.asks_for_votes()) {
        wire::write_epoch_read(output_, world_->settings.keys.marker);
        pipeline_.expect(step::epoch_read);
    }
    if (was_idle)
        watch();
    return true;
}

/// Whether to send a round. If not, it gets its answer here.
bool node::admit(const round_ptr& next, std::size_t backlog_limit) {
    const request& asked = next->request();
    if (asked.action == action::release) {
        if (!asked.claim->written[index_]) {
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

    if (asked.claim->withdrawn)
        return false;
    if (stage_ != stage::ready) {
        next->record(index_, fault_.answer);
        return false;
    }
    if (pipeline_.backlog() > backlog_limit) {
        next->record(index_, answer::timed_out);
        return false;
    }
    if (leaves_value(asked.action))
        asked.claim->written.set(index_);
    return true;
}

void node::send_probe() {
    const bool was_idle = pipeline_.empty();
    wire::write_probe(output_, world_->settings.keys.marker,
                      wire::to_text(world_->random.next_id()));
    pipeline_.expect(step::probe);
    probed_at_ = std::min(probed_at_, now());
    next_contact_ = never;
    if (was_idle)
        watch();
}

void node::received(std::string_view bytes) {
    reader_.feed(bytes);
    bool progressed = false;
    try {
        while (stage_ != stage::backing_off) {
            const wire::reply* next = reader_.next();
            if (next == nullptr)
                break;
            on_reply(*next);
            progressed = true;
        }
    } catch (const wire::protocol_error& bad) {
        drop({answer::failed, fmt::format("it sent {}; is it a Redis server?", bad.what())});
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
        return refused ? on_refusal(from.text) : pipeline_.read_answers(from);

    pipeline_.pop();
    if (stage_ == stage::logging_in) {
        if (std::optional<fault> cause = read_login_reply(asked, from, server_))
            drop(std::move(*cause));
    } else if (refused) {
        drop(fault_of(from.text));
    } else if (asked == step::probe) {
        on_probe(wire::read_probe(from));
    } else if (trust_.confirms(wire::read_epoch(from))) {
        pipeline_.confirm_votes(trust_.votes_from());
    } else {
        pipeline_.discard_votes();
        if (next_contact_ != never)
            send_probe();
    }
}

void node::on_probe(const wire::probe& seen) {
    server_.role = seen.replica ? "replica" : "master";
    if (probed_at_ != never)
        server_.round_trip = now() - std::exchange(probed_at_, never);
    if (seen.replica) {
        return drop({answer::misconfigured, "it is a replica, which can lack its master's locks; "
                                            "give the addresses of independent masters"});
    }
    trust_.observe(seen, now());

    represents_server_ = false;
    for (const node& other : *peers_) {
        if (other.represents_server_ && other.trust_.same_server(trust_)) {
            return drop({answer::misconfigured,
                         fmt::format("it is the same server as {}; list each server once",
                                     world_->settings.nodes[other.index_].label())});
        }
    }
    represents_server_ = true;

    if (stage_ == stage::ready)
        failures_ = 0;
    else if (stage_ == stage::probing)
        stage_ = stage::ready;
    expected_ = false;
    next_contact_ = now() + world_->settings.health_check_interval;
    outbox_.queue_owed();
    pipeline_.confirm_votes(trust_.votes_from());
}

void node::on_refusal(const std::string& error_reply) {
    const std::vector<round_ptr> refused = pipeline_.pop();
    if (error_reply.starts_with("NOSCRIPT")) { // Nothing has run, so it is safe to send again.
        cached_scripts_.reset();
        for (const round_ptr& each : refused)
            outbox_.push(each);
        return;
    }
    const fault cause = fault_of(error_reply);
    for (const round_ptr& each : refused) {
        // One forbidden key denies a whole script call, before any of it has run.
        if (refused.size() > 1 && wire::is_denial(error_reply)) {
            each->isolate();
            outbox_.push(each);
            continue;
        }
        if (each->request().action == action::release &&
            now() < each->started() + world_->settings.max_ttl)
            outbox_.owe(each);
        each->add({index_, cause.detail});
        each->record(index_, cause.answer);
    }
}

node_state node::state() const noexcept {
    if (stage_ == stage::ready)
        return now() >= trust_.votes_from() ? node_state::voting : node_state::recovering;
    if (expected_)
        return node_state::connecting;
    return fault_.answer == answer::misconfigured ? node_state::misconfigured
                                                  : node_state::unreachable;
}

std::string node::detail() const {
    if (stage_ != stage::ready)
        return fault_.detail;
    return state() == node_state::recovering ? trust_.reason() : std::string{};
}

std::size_t node::backlog() const noexcept {
    return outbox_.queued() + pipeline_.backlog();
}

bool node::has_work() const noexcept {
    return (stage_ == stage::ready && backlog() != 0) || (expected_ && !outbox_.empty());
}

} // namespace redlock::core
