#include "simulator/rivals.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace redlock::sim {

using namespace std::chrono_literals;

client& rivals::add(client& who, time max_ttl) {
    take_turn(who, max_ttl);
    return who;
}

void rivals::note(std::string what) const {
    record_->faults.push_back({std::move(what), all_->now(), all_->now()});
}

/// A process that is paused has one round of calls waiting, which it makes as soon as it wakes.
void rivals::take_turn(client& who, time max_ttl) {
    if (who.engine().closed())
        return;
    all_->after(dice_->between(50ms, 400ms), [this, &who, max_ttl] { take_turn(who, max_ttl); });
    if (who.pending_calls() > 2)
        return;
    ask(who, std::to_string(++names_), max_ttl);

    std::vector<std::string> held;
    for (const checker::tenure& each : record_->tenures) {
        if (each.worker != who.ip() && each.until > all_->now())
            held.push_back(each.name);
    }
    if (held.empty())
        return;
    ask(who, held.back(), max_ttl);
    ask(who, held[dice_->below(held.size())], max_ttl);
}

/// A waiter that did not renew would check its grant with the nodes before it took it.
call rivals::ask(client& who, const std::string& name, time max_ttl, bool waits) {
    const acquire_options options{.ttl = max_ttl, .auto_renew = waits};
    call tried = waits ? who.acquire(name, options) : who.try_acquire(name, options);
    tried->then = [this, &who, name, max_ttl, weak = std::weak_ptr{tried}](const call_record&) {
        const call ended = weak.lock();
        if (!ended->lease)
            return;
        record_->tenures.push_back({who.ip(), name, all_->now(), who.valid_until(ended)});
        all_->after(2 * max_ttl, [&who, ended] { who.release(ended); });
    };
    return tried;
}

} // namespace redlock::sim
