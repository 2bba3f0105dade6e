#include "core/operation.hpp"

#include "core/context.hpp"

#include <redlock/error.hpp>

#include <cerrno>
#include <utility>

namespace redlock::core {

error_code aborted() noexcept {
    return {ECANCELED, boost::system::system_category()};
}

time_point operation::now() const noexcept {
    return context_->world.now.steady;
}

void operation::wake_at(time_point at) noexcept {
    context_->alarms.set(*this, at);
}

void operation::await_node_change() {
    context_->node_watchers.insert(id_);
}

call_id operation::new_inner_call() {
    context_->inner_callers.emplace(context_->next_inner_call, id_);
    return context_->next_inner_call++;
}

void operation::complete(detail::outcome result) {
    if (result.call >= first_inner_call)
        context_->inner_outcomes.push_back(std::move(result));
    else if (result.call != no_call)
        context_->outcomes.push_back(std::move(result));
}

void operation::complete(call_id call, report said, error_code code) {
    complete({.call = call, .code = code, .report = std::make_shared<report>(std::move(said))});
}

void operation::retire() {
    retired_ = true;
    wake_at(never);
    context_->node_watchers.erase(id_);
    const auto entry = context_->operations.find(id_);
    context_->retired.push_back(std::move(entry->second));
    context_->operations.erase(entry);
}

void lease_calls::admit_wait(std::size_t pending) {
    if (pending >= 1024)
        throw error{{.code = errc::overloaded, .detail = "one lease has 1,024 pending calls"}};
}

} // namespace redlock::core
