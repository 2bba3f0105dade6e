#include "sim/connection.hpp"

#include "wire/scripts.hpp"

#include <algorithm>
#include <utility>

namespace redlock::sim {

connection::connection(const time& now, client& from, server& to, std::size_t link,
                       std::function<time()> jitter)
    : now_{&now},
      client_{&from},
      server_{&to},
      link_{link},
      path_{&from.route_of(link)},
      jitter_{std::move(jitter)},
      id_{from.engine().connection(link)} {
    requests_.push_back({arrival(), {}});
}

bool connection::current() const noexcept {
    return client_->engine().connection(link_) == id_;
}

void connection::collect_output() {
    std::string& output = client_->engine().output(link_);
    if (output.empty() || !current())
        return;
    for (words& command : resp::decode_commands(std::exchange(output, {}))) {
        if (!broken_)
            requests_.push_back({arrival(), std::move(command)});
    }
}

void connection::reset() {
    if (!std::exchange(broken_, true))
        replies_.push_back({arrival(), event::kind::closed});
    requests_.clear();
}

bool connection::server_gone() const noexcept {
    return !broken_ && server_life_ && *server_life_ != server_->life();
}

time connection::next_request() const noexcept {
    if (requests_.empty() || path().holds_requests)
        return forever;
    // The kernel of a frozen server still accepts connections.
    return server_->frozen && server_life_ ? forever : requests_.front().due;
}

time connection::next_reply() const noexcept {
    const bool blocked = replies_.empty() || path().holds_replies || client_->paused || !current();
    return blocked ? forever : replies_.front().due;
}

time connection::next_event() const noexcept {
    return server_gone() ? *now_ : std::min(next_request(), next_reply());
}

void connection::advance() {
    if (server_gone() || (next_request() <= *now_ && !server_->up()))
        reset();
    else if (next_request() <= *now_)
        serve();
    else
        deliver();
}

void connection::serve() {
    const words command = std::move(requests_.front().command);
    requests_.pop_front();
    if (command.empty()) {
        server_life_ = server_->life();
        replies_.push_back({arrival(), event::kind::connected});
        return;
    }
    if (command[0].ends_with("SUBSCRIBE") && !server_->redis().config.channels_denied)
        channel_ = command.at(1);
    if (command[0] == "SET" ||
        (command[0].starts_with("EVAL") && command.size() > 3 &&
         command[1] != wire::scripts::probe.text && command[1] != wire::scripts::probe.digest))
        ++server_->lock_commands;
    send(server_->intercept ? server_->intercept(command) : server_->redis().execute(command));
}

void connection::send(const resp::reply& whole) {
    std::string bytes = resp::encode(whole);
    const time due = arrival() + (channel_.empty() ? time{} : path().notice_delay);
    replies_.push_back(
        {due, event::kind::bytes, path().tamper ? path().tamper(bytes) : std::move(bytes)});
}

bool connection::hear(const std::string& channel, const std::string& message) {
    if (channel != channel_ || broken_ || server_gone() || !current())
        return false;
    if (!path().loses_notices)
        send(resp::message(channel, message));
    return true;
}

void connection::deliver() {
    event next = std::move(replies_.front());
    replies_.pop_front();
    // One read returns all that has arrived.
    for (; next.what == event::kind::bytes && next_reply() <= *now_ &&
           replies_.front().what == event::kind::bytes;
         replies_.pop_front())
        next.bytes += replies_.front().bytes;

    if (client_->audit != nullptr)
        client_->audit->on_bytes(next.bytes);
    client_->step([&](core::engine& engine) {
        if (next.what == event::kind::connected)
            engine.connected(link_, client_->ip(), std::nullopt);
        else if (next.what == event::kind::bytes)
            engine.received(link_, next.bytes);
        else
            engine.disconnected(link_, {answer::unreachable, "connection reset"});
    });
}

} // namespace redlock::sim
