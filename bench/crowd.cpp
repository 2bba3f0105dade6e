#include "crowd.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::bench {

crowd::crowd(client& locks, const shape& calls, const std::string& prefix, std::size_t size)
    : ended_{static_cast<std::ptrdiff_t>(size)} {
    const auto keep = [this](error_code code, lease won) { on_ended(code, std::move(won)); };
    for (std::size_t number = 0; number != size; ++number) {
        acquire_options options = calls.options;
        if (calls.has_owners)
            options.owner.emplace();
        const std::string name = prefix + (calls.has_one_name ? "" : std::to_string(number));
        std::vector<std::string> names;
        while (calls.names_per_call > 1 && names.size() != calls.names_per_call)
            names.push_back(fmt::format("{}:{}", name, names.size()));
        if (calls.has_jobs)
            start_job(locks, name);
        else if (names.empty())
            locks.async_acquire(name, options, keep);
        else
            locks.async_acquire_all(names, options, keep);
    }
}

std::size_t crowd::let_go() {
    const std::scoped_lock guard{mutex_};
    keeps_ = false;
    std::ranges::for_each(jobs_, &scheduled_job::drain);
    for (const lease& each : std::exchange(leases_, {}))
        failures_ += each.valid() ? 0U : 1U;
    return failures_;
}

void crowd::start_job(client& locks, const std::string& name) {
    const auto nothing = [](const job_run&) -> boost::asio::awaitable<void> { co_return; };
    jobs_.emplace_back(locks, name, "* * * * * *", nothing)
        .async_run([this](const std::exception_ptr& failure) {
            on_ended(failure ? error_code{errc::lost} : error_code{}, std::nullopt);
        });
}

void crowd::on_ended(error_code code, std::optional<lease> won) {
    {
        const std::scoped_lock guard{mutex_};
        failures_ += code ? 1U : 0U;
        if (keeps_ && !code && won)
            leases_.push_back(std::move(*won));
    }
    ended_.count_down();
}

} // namespace redlock::bench
