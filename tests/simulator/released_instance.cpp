#include "simulator/released_instance.hpp"

#include "sim/job_instance.hpp"
#include "wire/lock_value.hpp"

#include <algorithm>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

constexpr const char* old_value = "redlock/1 old 192.0.2.255 1 2030-01-01T00:00:00.000Z a-b task";

void try_to_set(server& node, const std::string& key) {
    if (!node.frozen)
        node.redis().execute({"SET", key, old_value, "NX", "PX", "1000"});
}

std::string record_key(std::chrono::sys_seconds tick) {
    return job_every(1s).record_name(tick);
}

} // namespace

void released_instance::claim(std::chrono::sys_seconds tick) {
    if (!claimed_.insert(tick).second)
        return;
    for (server& node : all_->nodes)
        all_->after(dice_->between(0s, 2ms), [&node, tick] { try_to_set(node, record_key(tick)); });
    all_->after(2ms, [=, this] { lock_job(tick, all_->now() + core::tick_grace); });
}

void released_instance::lock_job(std::chrono::sys_seconds tick, time deadline) {
    const std::string record = record_key(tick);
    if (!holds(record) || all_->now() > deadline)
        return replace(record, {"DEL", record});
    for (server& node : all_->nodes)
        try_to_set(node, "job");
    if (holds("job")) {
        replace(record, {"SET", record, wire::retag(old_value, key_kind::record), "PX", "3600000"});
        body_(tick);
    } else {
        all_->after(1ms, [=, this] { lock_job(tick, deadline); });
    }
    replace("job", {"DEL", "job"});
}

bool released_instance::holds(const std::string& key) const {
    const auto has_key = [&](server& node) { return node.value_of(key) == old_value; };
    return 2 * std::ranges::count_if(all_->nodes, has_key) > std::ssize(all_->nodes);
}

void released_instance::replace(const std::string& key, const words& command) const {
    for (server& node : all_->nodes) {
        if (node.value_of(key) == old_value)
            node.redis().execute(command);
    }
}

} // namespace redlock::sim
