#include <redlock/lease.hpp>

#include "core/grant.hpp"
#include "net/backend.hpp"
#include "net/system.hpp"
#include "wire/lock_value.hpp"

#include <redlock/error.hpp>

namespace redlock {

lease& lease::operator=(lease&& other) noexcept {
    lease replaced{std::move(other)};
    std::swap(self_, replaced.self_);
    std::swap(refusal_, replaced.refusal_);
    return *this;
}

lease::~lease() {
    if (self_.grant && !self_.grant->surrendered())
        detail::submit(self_, detail::no_call, detail::release_command{self_.grant->id()}, nullptr);
}

bool lease::valid() const noexcept {
    return remaining() > std::chrono::nanoseconds::zero();
}

std::chrono::nanoseconds lease::remaining() const noexcept {
    return self_.grant ? self_.grant->remaining(net::steady_now()) : std::chrono::nanoseconds{};
}

std::uint64_t lease::fence() const noexcept {
    return self_.grant ? self_.grant->fence() : 0;
}

std::uint64_t lease::fence(std::string_view of_name) const noexcept {
    return self_.grant ? self_.grant->fence(of_name) : 0;
}

std::string_view lease::name() const noexcept {
    if (self_.grant)
        return self_.grant->name();
    return refusal_ ? std::string_view{refusal_->name} : std::string_view{};
}

report lease::report() const {
    if (!self_.grant)
        return refusal_ ? *refusal_ : redlock::report{};
    // In this order: the engine records a loss before it ends the validity.
    const std::chrono::nanoseconds left = remaining();
    if (const auto loss = self_.grant->loss())
        return *loss;

    redlock::report won{.name = std::string{name()}};
    if (left > std::chrono::nanoseconds::zero()) {
        won.holder = wire::read_value(self_.grant->value());
        won.holder->expires_in = std::chrono::floor<std::chrono::milliseconds>(left);
    } else if (!self_.grant->surrendered()) {
        won.code = errc::lost;
        won.detail = "its validity ran out";
    }
    for (const std::string& address : self_.backend->addresses)
        won.nodes.push_back({address, self_.grant->votes()[won.nodes.size()]});
    return won;
}

} // namespace redlock
