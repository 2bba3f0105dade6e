#include "core/nodes/subscriber.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {

bool subscriber::partner_is_ready() const noexcept {
    return partner_->state() == node_state::voting || partner_->state() == node_state::recovering;
}

void subscriber::update() {
    if (link_.is_open() && partner_->link().connection() != partners_connection_)
        disconnected();
    if (now() < link_.retry_at() || !partner_is_ready())
        return;
    link_.open();
    link_.timeout.start(now(), env_->settings.node_timeout);
    partners_connection_ = partner_->link().connection();
}

void subscriber::connected(const std::optional<credentials>& login) {
    awaits_login_ = login.has_value();
    if (login)
        wire::write_auth(link_.output, login->user, login->password);
    subscribe();
}

/// Subscribing again is the health check, since it needs no further permission.
void subscriber::subscribe() {
    wire::write_subscribe(link_.output, channel_);
    next_check_ = never;
    link_.timeout.start(now(), env_->settings.node_timeout);
}

void subscriber::disconnected() {
    link_.close();
    since_ = next_check_ = never;
}

time_point subscriber::deadline() const noexcept {
    return std::min(
        {link_.timeout.deadline(), next_check_, partner_is_ready() ? link_.retry_at() : never});
}

void subscriber::on_deadline() {
    if (link_.timeout.expired(now()))
        disconnected();
    else if (now() >= next_check_)
        subscribe();
}

void subscriber::received(std::string_view bytes, std::vector<hand_off>& heard) {
    link_.reader.feed(bytes);
    try {
        for (const wire::reply* next = link_.reader.next(); next != nullptr && link_.is_open();
             next = link_.reader.next())
            on_reply(*next, heard);
    } catch (const wire::protocol_error&) {
        disconnected();
    }
}

void subscriber::on_reply(const wire::reply& from, std::vector<hand_off>& heard) {
    if (from.type == wire::reply_type::error) {
        disconnected();
        if (!wire::is_denial(from.text))
            return;
        link_.postpone(now() + std::chrono::seconds{30});
        if (!std::exchange(denial_logged_, true)) {
            env_->log.push_back({log_line::severity::warning,
                                 fmt::format("node {} denies channels, so waiters poll "
                                             "it; allow SUBSCRIBE and PUBLISH on the "
                                             "channels *__redlock__:*",
                                             env_->settings.nodes[index_].label())});
        }
    } else if (std::exchange(awaits_login_, false)) {
        wire::read_ok(from);
    } else if (std::optional<wire::grant_notice> notice = wire::read_push(from)) {
        const bool is_vote = counts(*notice);
        heard.push_back({index_, std::move(*notice), is_vote});
    } else {
        if (since_ != never)
            link_.reset_back_off();
        since_ = std::min(since_, now());
        link_.timeout.stop();
        next_check_ = now() + env_->settings.health_check_interval;
    }
}

/// No check of the marker follows a notice, so three things stand in for it. This connection is
/// older than the request, so the server has not restarted since. The epoch shows that it was not
/// flushed. And it has no other way to forget.
bool subscriber::counts(const wire::grant_notice& notice) const noexcept {
    const restart_guard& known = partner_->guard();
    const time_point started{notice.request.started};
    return partner_is_ready() && started >= since_ && started <= now() &&
           known.confirms(notice.epoch) && !known.needs_probes() && started >= known.votes_from();
}

} // namespace redlock::core
