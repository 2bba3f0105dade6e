#include "simulator/released_instance.hpp"

#include "sim/job_instance.hpp"
#include "wire/lock_value.hpp"

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

constexpr const char* old_value = "redlock/1 old 192.0.2.255 1 2030-01-01T00:00:00.000Z a-b task";

} // namespace

void released_instance::claim(std::chrono::sys_seconds tick) {
    if (!claimed_.insert(tick).second)
        return;
    const std::string key = job_every(1s).record_name(tick);
    for (server& node : all_->nodes) {
        all_->after(dice_->between(0s, 2ms), [&node, key] {
            if (!node.frozen)
                node.redis().execute({"SET", key, old_value, "NX", "PX", "1000"});
        });
    }
    all_->after(dice_->between(2ms, 30ms), [=, this] { decide(tick, key); });
}

void released_instance::decide(std::chrono::sys_seconds tick, const std::string& key) {
    const auto has_key = [&](server& node) { return node.value_of(key) == old_value; };
    const bool has_won = 2 * std::ranges::count_if(all_->nodes, has_key) > std::ssize(all_->nodes);
    const std::string record = wire::retag(old_value, key_kind::record);
    for (server& node : all_->nodes) {
        if (has_key(node))
            node.redis().execute(has_won ? words{"SET", key, record, "PX", "3600000"} : words{"DEL", key});
    }
    if (has_won)
        body_(tick);
}

} // namespace redlock::sim
