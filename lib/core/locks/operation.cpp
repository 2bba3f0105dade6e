#include "core/locks/operation.hpp"

#include "core/locks/scheduler.hpp"

#include <redlock/error.hpp>

#include <utility>

namespace redlock::core {

time_point operation::now() const noexcept {
    return scheduler_->env().now.steady;
}

const settings& operation::config() const noexcept {
    return scheduler_->env().settings;
}

random_source& operation::random() const noexcept {
    return scheduler_->env().random;
}

void operation::wake_at(time_point at) noexcept {
    scheduler_->alarms().set(*this, at);
}

void operation::await_node_change() {
    scheduler_->nudge_on_node_change(id_);
}

void operation::await_end_of_outage() {
    scheduler_->nudge_after_outage(id_);
}

call_id operation::new_inner_call() {
    return scheduler_->new_inner_call(id_);
}

void operation::complete(outcome result) {
    scheduler_->complete(std::move(result));
}

void operation::complete(call_id call, report said, error_code code) {
    complete({.call = call, .code = code, .report = std::make_shared<report>(std::move(said))});
}

void operation::retire() {
    retired_ = true;
    scheduler_->retire(*this);
}

void lease_calls::admit_wait(std::size_t pending) {
    if (pending >= 1024)
        throw error{{.code = errc::overloaded, .detail = "one lease has 1,024 pending calls"}};
}

} // namespace redlock::core
