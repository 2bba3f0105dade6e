#include <redlock/testing.hpp>

#include "common/refusal.hpp"
#include "testing/world.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::testing {
namespace {

std::size_t checked_count(std::size_t count) {
    if (count == 0 || count > max_nodes)
        refuse_option(fmt::format("there are {} nodes; give from 1 to {}", count, max_nodes));
    return count;
}

std::string checked_name(std::string_view name) {
    if (name.empty())
        refuse_option("the name is empty");
    return std::string{name};
}

} // namespace

rival& rival::operator=(rival&& other) noexcept {
    rival replaced{std::move(other)};
    std::swap(world_, replaced.world_);
    std::swap(name_, replaced.name_);
    return *this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only for lack of memory.
void rival::release() noexcept {
    if (const std::shared_ptr<world> where = std::exchange(world_, nullptr)) {
        where->release(name_);
        if (where->can_wait_for_clients())
            where->clients().finish_calls();
    }
}

nodes::nodes(std::size_t count) : world_{std::make_shared<world>(checked_count(count))} {}

client_options nodes::options(client_options base) const {
    base.nodes = world_->addresses();
    base.tls = {};
    base.test_double = world_;
    return base;
}

std::chrono::system_clock::time_point nodes::now() const {
    return world_->now().wall;
}

void nodes::advance(interval length) {
    world_->check_caller();
    const core::duration checked = length == interval{}
                                       ? core::duration{}
                                       : checked_length("the length of an advance", length);
    world_->renew_rivals();
    world_->clients().advance(checked);
}

void nodes::lose(name_view name) {
    world_->check_caller();
    world_->clients().finish_calls();
    world_->lose(checked_name(name));
    world_->clients().settle();
}

rival nodes::hold(name_view name, std::string_view task) {
    world_->check_caller();
    check_size("task", task.size(), max_task_size);
    std::string held = checked_name(name);
    world_->clients().finish_calls();
    world_->hold(held, task);
    return {world_, std::move(held)};
}

void nodes::begin_outage() {
    world_->check_caller();
    world_->clients().finish_calls();
    world_->network().set_reachable(false);
    world_->clients().settle();
}

void nodes::end_outage() {
    world_->check_caller();
    world_->network().set_reachable(true);
    advance(std::chrono::milliseconds{1001}); // The longest pause between a client's connections.
}

void nodes::restart(std::size_t node) {
    world_->check_caller();
    if (const std::size_t count = world_->network().size(); node >= count)
        refuse_option(fmt::format("there is no node {}; they count from 0 to {}", node, count - 1));
    world_->clients().finish_calls();
    world_->network().restart(node);
    world_->renew_rivals();
    world_->clients().settle();
}

} // namespace redlock::testing
