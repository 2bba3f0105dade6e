#include "core/nodes/node.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <utility>

namespace redlock::core {
namespace {

fault fault_of(const wire::protocol_error& bad) {
    constexpr std::array what{"a malformed or oversized reply", "an oversized reply",
                              "a reply that does not fit its request",
                              "a reply that nothing asked for"};
    return {answer::failed, fmt::format("it sent {}; is it a Redis server?",
                                        what.at(static_cast<std::size_t>(bad.cause)))};
}

} // namespace

node::node(environment& env, const std::vector<node>& peers, std::size_t index)
    : env_{&env},
      peers_{&peers},
      index_{index},
      guard_{env.settings},
      link_{env},
      pipeline_{index} {}

void node::enter(stage next) {
    stage_ = next;
    watch();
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
    probed_at_ = never;
    cached_scripts_.reset();
    guard_.reconnect();
    enter(stage::connecting);
}

void node::connected(const std::optional<credentials>& login) {
    write_login(login, env_->settings.nodes[index_].database, link_.output, pipeline_);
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
    link_.output += shared.bytes();
    pipeline_.expect(shared);
    if (shared.asks_for_votes() && guard_.needs_probes()) {
        send_probe();
    } else if (shared.asks_for_votes()) {
        wire::write_epoch_read(link_.output, env_->settings.keys.marker);
        pipeline_.expect(step::epoch_read);
    }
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
    if (pipeline_.backlog() > backlog_limit) {
        next->record(index_, answer::timed_out);
        return false;
    }
    if (wire::leaves_value(next->request()))
        subject.written.set(index_);
    return true;
}

void node::send_probe() {
    const bool was_idle = pipeline_.empty();
    wire::write_probe(link_.output, env_->settings.keys.marker,
                      wire::to_text(env_->random.next_id()));
    pipeline_.expect(step::probe);
    probed_at_ = std::min(probed_at_, now());
    next_probe_ = never;
    if (was_idle)
        watch();
}

void node::received(std::string_view bytes) {
    link_.reader.feed(bytes);
    bool progressed = false;
    try {
        while (stage_ != stage::backing_off) {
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
        return refused ? on_refusal(from.text) : pipeline_.read_answers(from);

    pipeline_.pop();
    if (stage_ == stage::logging_in) {
        if (std::optional<fault> cause = read_login_reply(asked, from, server_))
            drop(std::move(*cause));
    } else if (refused) {
        drop(fault_of(from.text));
    } else if (asked == step::probe) {
        on_probe(wire::read_probe(from));
    } else if (guard_.confirms(wire::read_epoch(from))) {
        pipeline_.confirm_votes(guard_.votes_from());
    } else {
        pipeline_.discard_votes();
        if (next_probe_ != never)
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
    guard_.observe(seen, now());

    represents_server_ = false;
    for (const node& other : *peers_) {
        if (other.represents_server_ && other.guard_.same_server(guard_)) {
            return drop({answer::misconfigured,
                         fmt::format("it is the same server as {}; list each server once",
                                     env_->settings.nodes[other.index_].label())});
        }
    }
    represents_server_ = true;

    if (stage_ == stage::ready)
        link_.reset_back_off();
    else if (stage_ == stage::probing)
        stage_ = stage::ready;
    expected_ = false;
    next_probe_ = now() + env_->settings.health_check_interval;
    outbox_.queue_owed();
    pipeline_.confirm_votes(guard_.votes_from());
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
        if (each->asks<ask::release>() && now() < each->started() + env_->settings.max_ttl)
            outbox_.owe(each);
        each->add({index_, cause.detail});
        each->record(index_, cause.answer);
    }
}

node_state node::state() const noexcept {
    if (stage_ == stage::ready)
        return now() >= guard_.votes_from() ? node_state::voting : node_state::recovering;
    if (expected_)
        return node_state::connecting;
    return fault_.answer == answer::misconfigured ? node_state::misconfigured
                                                  : node_state::unreachable;
}

std::string node::detail() const {
    if (stage_ != stage::ready)
        return fault_.detail;
    return state() == node_state::recovering ? guard_.reason() : std::string{};
}

std::size_t node::backlog() const noexcept {
    return outbox_.queued() + pipeline_.backlog();
}

bool node::has_work() const noexcept {
    return (stage_ == stage::ready && backlog() != 0) || (expected_ && !outbox_.empty());
}

} // namespace redlock::core
