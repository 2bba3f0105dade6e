#include "core/listener.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {

bool listener::partner_is_ready() const noexcept {
    return partner_->state() == node_state::voting || partner_->state() == node_state::recovering;
}

void listener::update() {
    if (open_ && partner_->connection() != partners_connection_)
        disconnected();
    if (open_ || now() < next_contact_ || !partner_is_ready())
        return;
    open_ = true;
    ++connection_;
    partners_connection_ = partner_->connection();
    reader_ = {};
    next_contact_ = never;
    watchdog_.start(now(), world_->settings.node_timeout);
}

void listener::connected(const std::optional<credentials>& login) {
    awaits_login_ = login.has_value();
    if (login)
        wire::write_auth(output_, login->user, login->password);
    subscribe();
}

/// Subscribing again is the health check, since it needs no further permission.
void listener::subscribe() {
    wire::write_subscribe(output_, world_->channel);
    next_contact_ = never;
    watchdog_.start(now(), world_->settings.node_timeout);
}

void listener::disconnected() {
    open_ = false;
    since_ = never;
    output_.clear();
    watchdog_.stop();
    next_contact_ = now() + world_->random.back_off(++failures_);
}

time_point listener::deadline() const noexcept {
    return open_ || partner_is_ready() ? std::min(watchdog_.deadline(), next_contact_) : never;
}

void listener::on_deadline() {
    if (watchdog_.expired(now()))
        disconnected();
    else if (open_ && now() >= next_contact_)
        subscribe();
}

void listener::received(std::string_view bytes, std::vector<hand_off>& heard) {
    reader_.feed(bytes);
    try {
        for (const wire::reply* next = reader_.next(); next != nullptr && open_;
             next = reader_.next())
            on_reply(*next, heard);
    } catch (const wire::protocol_error&) {
        disconnected();
    }
}

void listener::on_reply(const wire::reply& from, std::vector<hand_off>& heard) {
    if (from.type == wire::reply_type::error) {
        disconnected();
        if (!wire::is_denial(from.text))
            return;
        next_contact_ = now() + std::chrono::seconds{30};
        if (!std::exchange(denial_logged_, true)) {
            world_->notices.push_back(
                {notice::severity::warning, fmt::format("node {} denies channels, so waiters poll "
                                                        "it; allow SUBSCRIBE and PUBLISH on the "
                                                        "channels *__redlock__:*",
                                                        world_->settings.nodes[index_].label())});
        }
    } else if (std::exchange(awaits_login_, false)) {
        wire::read_ok(from);
    } else if (std::optional<wire::grant_notice> notice = wire::read_push(from)) {
        const bool is_vote = counts(*notice);
        heard.push_back({index_, std::move(*notice), is_vote});
    } else {
        if (since_ != never)
            failures_ = 0;
        since_ = std::min(since_, now());
        watchdog_.stop();
        next_contact_ = now() + world_->settings.health_check_interval;
    }
}

/// No check of the marker follows a notice, so three things stand in for it. This connection is
/// older than the request, so the server has not restarted since. The epoch shows that it was not
/// flushed. And it has no other way to forget.
bool listener::counts(const wire::grant_notice& notice) const noexcept {
    const trust& known = partner_->trust();
    const time_point started{notice.request.started};
    return partner_is_ready() && started >= since_ && started <= now() &&
           known.confirms(notice.epoch) && !known.needs_probes() && started >= known.votes_from();
}

} // namespace redlock::core
