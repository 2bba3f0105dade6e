#include "core/nodes/witness.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {

void witness::assign(std::optional<node_address> server) {
    disconnected({answer::unreachable, {}});
    said_ = {};
    asked_at_ = long_ago;
    problem_.reset();
    assigned_ = server.has_value();
    if (server)
        address_ = std::move(*server);
    link_.reset_back_off();
    link_.postpone(assigned_ ? now() : never);
}

void witness::connected(const std::optional<credentials>& login) {
    if (login) {
        wire::write_auth(link_.output, login->user, login->password);
        unanswered_.push_back(question::auth);
    }
    if (is_sentinel()) { // The run_id is better, as it changes at a restart. Some ACLs deny INFO.
        wire::write_sentinel_id(link_.output);
        wire::write_info(link_.output, "server");
        unanswered_.insert(unanswered_.end(), {question::own_id, question::run_id});
    }
    ask(is_sentinel());
}

void witness::ask(bool for_peers) {
    if (for_peers) {
        wire::write_sentinel_peers(link_.output, master_name_);
        unanswered_.push_back(question::peers);
    }
    if (is_sentinel())
        wire::write_sentinel_master(link_.output, master_name_);
    else
        wire::write_cluster_nodes(link_.output);
    unanswered_.push_back(question::master);
    asking_since_ = now();
    next_question_ = never;
    link_.timeout.start(now(), env_->settings.node_timeout);
}

void witness::received(std::string_view bytes) {
    link_.reader.feed(bytes);
    link_.reader.allow_nesting(true);
    try {
        while (const wire::reply* next = link_.is_open() ? link_.reader.next() : nullptr) {
            if (unanswered_.empty())
                throw wire::protocol_error{wire::protocol_error::kind::unasked};
            const question asked = unanswered_.front();
            unanswered_.pop_front();
            on_reply(asked, *next);
        }
    } catch (const wire::protocol_error& bad) {
        disconnected(fault_of(bad));
    }
}

/// Only an error reply to the question of who is master ends the connection. AUTH may fail because
/// a Sentinel needs no password, and if it does need one, that question fails too.
void witness::on_reply(question asked, const wire::reply& from) {
    if (from.type == wire::reply_type::error) {
        if (asked == question::master)
            disconnected(refusal(from.text));
    } else if (asked == question::own_id) {
        sentinel_id_ = wire::read_text(from);
    } else if (asked == question::run_id) {
        sentinel_id_ = wire::read_server_info(from).run_id;
    } else if (asked == question::peers) {
        sentinel_peers_ = wire::read_sentinel_peers(from);
    } else if (asked == question::master) {
        on_testimony(from);
    }
}

void witness::on_testimony(const wire::reply& from) {
    if (!is_sentinel()) {
        said_ = wire::read_cluster_nodes(wire::read_text(from), address_.endpoint(), address_.tls);
    } else if (sentinel_id_.empty()) {
        return disconnected({answer::misconfigured, "it must allow INFO or SENTINEL MYID"});
    } else {
        said_ = wire::read_sentinel_master(from);
        said_.id = sentinel_id_;
        said_.peers = sentinel_peers_;
    }
    if (!problem_ && asked_at_ != long_ago)
        link_.reset_back_off();
    asked_at_ = asking_since_;
    problem_.reset();
    *has_news_ = true;
    link_.timeout.stop();
    // The answer of a large cluster is long.
    next_question_ = asking_since_ + milliseconds{said_.witnesses > 16 ? 1000 : 500};
}

fault witness::refusal(std::string_view error_reply) const {
    if (error_reply.starts_with("NOAUTH")) {
        return {answer::misconfigured, is_sentinel()
                                           ? "it needs the right password, as ?sentinel_password="
                                           : "it needs the right password"};
    }
    // A Sentinel that knew the master earlier may only have restarted, and not be configured yet.
    if (error_reply.starts_with("ERR No such master"))
        return {said_.id.empty() ? answer::misconfigured : answer::failed,
                fmt::format("it watches no master named {:?}", master_name_)};
    if (is_sentinel() && error_reply.starts_with("ERR unknown command"))
        return {answer::misconfigured, "it is not a Sentinel, whose usual port is 26379"};
    fault cause = fault_of(error_reply);
    if (error_reply.starts_with("ERR") && !error_reply.starts_with("ERR max number of clients"))
        cause.answer = answer::misconfigured;
    cause.detail += is_sentinel() ? " to SENTINEL MASTER" : " to CLUSTER NODES";
    return cause;
}

void witness::disconnected(fault cause) {
    link_.close();
    unanswered_.clear();
    sentinel_id_.clear();
    next_question_ = never;
    problem_ = std::move(cause);
    *has_news_ = true;
}

time_point witness::deadline() const noexcept {
    return std::min({link_.timeout.deadline(), link_.retry_at(), next_question_});
}

void witness::on_deadline() {
    if (link_.timeout.expired(now())) {
        disconnected({answer::timed_out, "no reply within node_timeout"});
    } else if (now() >= link_.retry_at()) {
        link_.open();
        link_.timeout.start(now(), env_->settings.node_timeout);
    } else if (now() >= next_question_) {
        ask(asks_for_peers_);
    }
}

} // namespace redlock::core
