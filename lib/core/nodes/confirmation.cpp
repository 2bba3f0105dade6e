#include "core/nodes/confirmation.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace redlock::core {
namespace {

/// How long to wait for the witnesses' first word. A replica acknowledges only once a second.
constexpr duration time_to_hear = milliseconds{1500};

/// Probes that are further apart show that this client was paused, or cut off.
constexpr duration longest_gap = std::chrono::seconds{2};

/// The longest that a witness can have named another master unseen, with room for drift.
constexpr duration longest_break = word_lasts * 4 / 3;

} // namespace

confirmation::confirmation(const settings& given, witness_kind kind,
                           std::optional<std::size_t> declared)
    : kind_{kind},
      declared_{declared},
      is_enabled_{given.restart_guard && (!by_replicas() || declared != 0U)},
      count_{by_replicas() ? declared.value_or(0) : 0} {}

std::size_t confirmation::witnesses() const noexcept {
    return by_replicas() ? count_ : std::max(count_, sentinels_);
}

/// Where the witnesses are replicas, the master counts as one too, so half of them make a majority.
/// But if other clients go by Sentinels, a majority of Sentinels need not overlap with one of
/// replicas. Then all replicas are needed, to show that none was promoted.
std::size_t confirmation::needed() const noexcept {
    if (!is_enabled_)
        return 0;
    if (!by_replicas())
        return (witnesses() / 2) + 1;
    return sentinels_ != 0 ? count_ : (count_ + 1) / 2;
}

void confirmation::reconnect(time_point now) noexcept {
    if (by_replicas()) // The address may now lead to another server.
        words_.clear();
    listen_anew(now);
}

void confirmation::listen_anew(time_point now) noexcept {
    listening_since_ = now;
    has_hurried_ = false;
}

void confirmation::follow(const finding& found, time_point now) {
    const std::vector<word> before = std::exchange(words_, {});
    for (const auto& [witness, token, asked_at] : found.namings) {
        const auto old = std::ranges::find(before, witness, &word::witness);
        word& next = words_.emplace_back(old != before.end() ? *old : word{witness});
        if (next.token != token) {
            // A cluster also raises a master's epoch when it gives it other slots. If the witness
            // did name another master since it was last asked, that was too brief for the other
            // master to vote.
            const bool continues =
                next.is_fresh(now) && next.since <= next.named_at - longest_break;
            next = continues ? word{witness, token, next.token, next.since} : word{witness, token};
            has_untold_ = is_enabled_;
            listening_since_ = now;
        }
        next.named_at = asked_at;
    }
    count_ = found.witnesses;
    reported_sentinels_ = found.reported_sentinels;
    agreeing_ = found.agreeing;
    hopeful_ = found.hopeful;
    health_ = found.health;
}

wire::witness_request confirmation::request(time_point now) {
    using enum wire::witness_request::mode;
    if (std::exchange(last_asked_, now) < now - longest_gap)
        listen_anew(now);
    has_untold_ = false;
    if (!is_enabled_)
        return {};
    const verdict current = judge(now);
    const bool is_settled = current.state == node_state::voting &&
                            current.since < now - (2 * (word_lasts + longest_hold_));
    if (by_replicas()) // What one address declares does not count for other clients.
        return {declared_ ? declared : replicas,
                fmt::format("{:d} {}", is_settled, declared_ ? 0 : count_)};
    std::string tokens = fmt::format("{:d} {} {} ", is_settled, reported_sentinels_, agreeing_);
    for (const word& each : words_)
        tokens += fmt::format("{} {} ", each.token, each.continues);
    return {named, std::move(tokens)};
}

void confirmation::hear(const wire::probe& seen, time_point asked_at, time_point now) {
    if (!seen.has_terms || !is_enabled_)
        return;
    longest_hold_ = seen.longest_hold;
    sentinels_ = seen.sentinels;
    if (by_replicas())
        return hear_replicas(seen, asked_at, now);
    for (word& each : words_) {
        const auto stored = std::ranges::find(seen.witnesses, each.token, &wire::seniority::token);
        if (stored != seen.witnesses.end())
            each.since = std::min(each.since, now - stored->age);
    }
}

/// A replica's word is an acknowledgement of something that was written after a known time. When
/// the acknowledgement arrived proves nothing: it may have waited in a socket while the master was
/// paused.
void confirmation::hear_replicas(const wire::probe& seen, time_point asked_at, time_point now) {
    const std::size_t most = declared_ ? std::max(*declared_, seen.witnesses.size())
                                       : std::max(count_, seen.most_replicas);
    if (std::exchange(count_, most) < most)
        listening_since_ = now;
    hopeful_ = seen.witnesses.size();
    words_.clear();
    health_.clear();
    for (const auto& [address, age, acknowledged] : seen.witnesses) {
        word& next = words_.emplace_back(word{.witness = address, .since = now - age});
        for (const offset_reading& earlier : offsets_) {
            if (acknowledged > earlier.offset)
                next.named_at = earlier.asked_at;
        }
        health_.push_back({address, next.is_fresh(now),
                           next.is_fresh(now) ? "" : "it has not acknowledged lately"});
    }
    while (!offsets_.empty() && offsets_.front().asked_at + word_lasts <= now)
        offsets_.pop_front();
    offsets_.push_back({asked_at, seen.offset});
}

confirmation::verdict confirmation::judge(time_point now) const {
    if (!applies())
        return {};
    std::vector<std::pair<time_point, time_point>> usable;
    for (const word& each : words_) {
        if (each.is_fresh(now) && each.since != never)
            usable.emplace_back(each.since, each.named_at + word_lasts);
    }
    if (usable.size() >= needed()) {
        std::ranges::sort(usable);
        usable.resize(needed());
        return {node_state::voting, usable.back().first,
                std::ranges::min(usable | std::views::values)};
    }
    if (hopeful_ >= needed() && last_asked_ < now - longest_gap)
        return {node_state::connecting};
    if (hopeful_ >= needed() && now < listening_since_ + time_to_hear)
        return {.state = node_state::connecting, .until = listening_since_ + time_to_hear};
    return {node_state::unconfirmed};
}

duration confirmation::probe_interval(time_point now) const {
    if (!by_replicas())
        return std::chrono::seconds{1};
    if (!applies())
        return duration::max();
    return milliseconds{judge(now).state == node_state::connecting ? 50 : 500};
}

std::size_t confirmation::take_replicas_to_hurry(time_point now) {
    const bool waits = by_replicas() && judge(now).state == node_state::connecting;
    return waits && !std::exchange(has_hurried_, true) ? needed() : 0;
}

std::string confirmation::why_unconfirmed(time_point now) const {
    const auto confirming =
        std::ranges::count_if(words_, [&](const word& each) { return each.is_fresh(now); });
    if (by_replicas() && sentinels_ != 0) {
        return fmt::format("{} of its {} replicas follow it and all must, since other clients go "
                           "by its Sentinels; use their redis+sentinel:// address",
                           confirming, count_);
    }
    if (by_replicas()) {
        return fmt::format("{} of its {} replicas follow it and {} must, or one may have been "
                           "promoted; bring a replica back, or end the address with ?replicas=0 "
                           "if none can ever be promoted",
                           confirming, witnesses(), needed());
    }
    std::string text = fmt::format("{} of {} {} name it as master and {} must", confirming,
                                   witnesses(), to_string(kind_), needed());
    if (sentinels_ > count_) {
        return text + "; if the missing ones are gone for good, delete the field sentinels of the "
                      "master's key __redlock__:marker";
    }
    const auto first = std::ranges::find(health_, false, &witness_health::confirms);
    return first == health_.end() ? text
                                  : fmt::format("{}; {}: {}", text, first->address, first->detail);
}

std::string confirmation::why_recovering() const {
    return fmt::format("its {} confirmed it only lately, so another master may have granted locks",
                       to_string(kind_));
}

failover_health confirmation::health() const {
    if (by_replicas() && !applies())
        return {};
    return {.kind = kind_,
            .witness_count = witnesses(),
            .witnesses_needed = needed(),
            .witnesses = health_};
}

} // namespace redlock::core
