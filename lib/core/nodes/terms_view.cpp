#include "core/nodes/terms_view.hpp"

#include "core/base/validity.hpp"

#include <algorithm>
#include <set>
#include <string_view>

namespace redlock::core {

void terms_view::read(const wire::probe& seen, time_point now, double drift_factor) {
    const auto copy = [&](const auto& from, auto& to) {
        to.clear();
        for (const auto& [content, good_for, lives_for] : from) {
            to.push_back({content, now + good_for,
                          now + at_most(lives_for + milliseconds{2}, drift_factor),
                          good_for.count() < 0});
        }
    };
    copy(seen.clients, clients_);
    copy(seen.places, places_);
}

time_point terms_view::expire(time_point now) {
    time_point next = never;
    const auto has_expired = [&](const auto& each) {
        if (each.expires > now)
            next = std::min(next, each.expires);
        return each.expires <= now;
    };
    std::erase_if(clients_, has_expired);
    std::erase_if(places_, has_expired);
    return next;
}

bool terms_view::has_place(std::size_t nodes, const std::string& epoch) const {
    return std::ranges::any_of(
        places_, [&](const place& each) { return each.nodes == nodes && each.epoch == epoch; });
}

bool terms_view::has_room(std::size_t nodes, std::span<const std::string> epochs) const {
    const auto fit_beside = [&](std::size_t other) {
        std::set<std::string_view> servers{epochs.begin(), epochs.end()};
        for (const place& each : places_) {
            if (each.nodes == nodes || each.nodes == other)
                servers.insert(each.epoch);
        }
        return servers.size() <= std::max(nodes, other);
    };
    return fit_beside(nodes - 1) && fit_beside(nodes + 1);
}

} // namespace redlock::core
