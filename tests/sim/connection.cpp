#include "sim/connection.hpp"

#include "wire/scripts.hpp"

#include <algorithm>
#include <utility>

namespace redlock::sim {

connection::connection(const time& now, client& from, server& to, std::size_t node,
                       std::function<time()> jitter)
    : now_{&now},
      client_{&from},
      server_{&to},
      node_{node},
      jitter_{std::move(jitter)},
      id_{from.engine().connection(node)} {
    requests_.push_back({arrival(), {}});
}

bool connection::current() const noexcept {
    return client_->engine().connection(node_) == id_;
}

void connection::collect_output() {
    std::string& output = client_->engine().output(node_);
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
    if (command[0] == "SET" || (command[0] == "EVAL" && command[1] != wire::scripts::probe))
        ++server_->lock_commands;
    std::string bytes = resp::encode(server_->redis().execute(command));
    replies_.push_back(
        {arrival(), event::kind::bytes, path().tamper ? path().tamper(bytes) : std::move(bytes)});
}

void connection::deliver() {
    event next = std::move(replies_.front());
    replies_.pop_front();
    // One read returns all that has arrived.
    for (; next.what == event::kind::bytes && next_reply() <= *now_ &&
           replies_.front().what == event::kind::bytes;
         replies_.pop_front())
        next.bytes += replies_.front().bytes;

    client_->step([&](core::engine& engine) {
        if (next.what == event::kind::connected)
            engine.connected(node_, client_->ip(), std::nullopt);
        else if (next.what == event::kind::bytes)
            engine.received(node_, next.bytes);
        else
            engine.disconnected(node_, "connection reset");
    });
}

} // namespace redlock::sim
