#include "core/nodes/subscriber.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::core {

void subscriber::update() {
    if (link_.is_open() && partner_->link().connection() != partners_connection_)
        close();
    if (now() < link_.retry_at() || !partner_->is_ready())
        return;
    link_.open();
    link_.timeout.start(now(), env_->settings.node_timeout);
    partners_connection_ = partner_->link().connection();
}

void subscriber::connected(const std::optional<credentials>& login) {
    awaits_login_ = login.has_value();
    if (login)
        wire::write_auth(link_.output, login->user, login->password);
    // The node's name may also lead to a replica, where its master would not find the subscription.
    // A replica refuses this write, and the next connection tries the name's next address.
    wire::write_empty_write(link_.output, partner_->keys().marker);
    awaits_write_ = true;
    subscribe();
}

/// Subscribing again is the health check, since it needs no further permission.
void subscriber::subscribe() {
    wire::write_subscribe(link_.output, partner_->keys(), channel_);
    next_check_ = never;
    link_.timeout.start(now(), env_->settings.node_timeout);
}

void subscriber::close() {
    link_.close();
    since_ = next_check_ = never;
}

time_point subscriber::deadline() const noexcept {
    return std::min(
        {link_.timeout.deadline(), next_check_, partner_->is_ready() ? link_.retry_at() : never});
}

void subscriber::on_deadline() {
    if (link_.timeout.expired(now()))
        close();
    else if (now() >= next_check_)
        subscribe();
}

void subscriber::received(std::string_view bytes) {
    link_.reader.feed(bytes);
    try {
        for (const wire::reply* next = link_.reader.next(); next != nullptr && link_.is_open();
             next = link_.reader.next())
            on_reply(*next);
    } catch (const wire::protocol_error&) {
        close();
    }
}

void subscriber::on_reply(const wire::reply& from) {
    const bool refused = from.type == wire::reply_type::error;
    if (refused && awaits_write_ && !awaits_login_ && !from.text.starts_with("READONLY")) {
        awaits_write_ = false;
    } else if (refused) {
        close();
        if (!wire::is_denial(from.text))
            return;
        link_.postpone(now() + std::chrono::seconds{30});
        if (!std::exchange(denial_logged_, true)) {
            env_->log.push_back(
                {log_line::severity::warning,
                 fmt::format("node {1} denies channels, so waiters poll "
                             "it; allow {0}SUBSCRIBE and {0}PUBLISH on the "
                             "channels *__redlock__:*",
                             partner_->keys().in_cluster() ? "S" : "", partner_->label())});
        }
    } else if (std::exchange(awaits_login_, false)) {
        wire::read_ok(from);
    } else if (std::exchange(awaits_write_, false)) {
        wire::read_integer(from);
    } else if (!wire::is_subscription(from)) {
        on_message(wire::read_message(from));
    } else {
        if (since_ != never)
            link_.reset_back_off();
        since_ = std::min(since_, now());
        link_.timeout.stop();
        next_check_ = now() + env_->settings.health_check_interval;
    }
}

void subscriber::on_message(std::string_view text) {
    if (std::optional<wire::recall> recall = wire::read_recall(text)) {
        heard_->recalls.push_back({std::move(*recall), index_});
    } else if (!text.empty()) {
        wire::grant_notice notice = wire::read_notice(text);
        const bool is_vote = counts(notice);
        heard_->hand_offs.push_back({index_, std::move(notice), is_vote});
    }
}

/// No check of the marker follows a notice, so three things stand in for it. This connection is
/// older than the request, so the server has not restarted since. The notice shows that it was not
/// flushed, and that its clock has not stepped. And the server neither evicts nor replicates, so it
/// has no other way to forget.
bool subscriber::counts(const wire::grant_notice& notice) const noexcept {
    const restart_guard& known = partner_->guard();
    const time_point started{notice.request.started};
    const vote_window counted = partner_->counted();
    return partner_->is_ready() && started >= since_ && started <= now() && notice.countdown &&
           known.confirms(notice.epoch, *notice.countdown, now()) && !known.needs_info() &&
           !known.checks_replication() && started >= counted.from && now() <= counted.until;
}

} // namespace redlock::core
