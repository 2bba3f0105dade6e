#include <redlock/mutex.hpp>

#include <redlock/error.hpp>

#include <spdlog/fmt/fmt.h>
#include <spdlog/logger.h>

#include <algorithm>
#include <map>
#include <system_error>
#include <utility>

namespace redlock::detail {
namespace {

using namespace std::chrono_literals;

struct held_lock {
    lease won;
    bool shared;
    std::size_t entries = 1;
};

/// The name is a view into the lease.
using lock_key = std::pair<const blocking_client*, std::string_view>;

/// A thread that ends releases what it still holds.
std::map<lock_key, held_lock>& held_by_this_thread() noexcept {
    thread_local std::map<lock_key, held_lock> held;
    return held;
}

/// The name of this thread's latest `lock`, until it unlocks anything or a try fails.
std::string& just_locked() noexcept {
    thread_local std::string name;
    return name;
}

held_lock* find_held(const lock_key& key) noexcept {
    const auto found = held_by_this_thread().find(key);
    return found != held_by_this_thread().end() ? &found->second : nullptr;
}

} // namespace

basic_mutex::basic_mutex(blocking_client& locks, name_view name, acquire_options options,
                         reentry rule)
    : locks_{&locks}, name_{name}, options_{std::move(options)}, rule_{rule} {
    options_.fence = true;
    options_.owner.reset();
}

bool basic_mutex::reenter() const {
    held_lock* held = find_held({locks_, name_});
    if (held == nullptr)
        return false;
    if (!held->won.valid() && held->won.report().code == errc::forked)
        throw error{held->won.report()};
    if (rule_ == reentry::refused || held->shared) {
        throw std::system_error{make_error_code(std::errc::resource_deadlock_would_occur),
                                fmt::format("this thread already holds {:?}; only a "
                                            "recursive_mutex re-enters, and only an exclusive lock",
                                            name_)};
    }
    if (!held->won.valid())
        throw error{held->won.report()};
    ++held->entries;
    return true;
}

bool basic_mutex::keep(lease won, bool shared) const {
    if (won.fence() == 0) // Not valid(): a lease that expired in a pause was still won.
        return false;
    const lock_key key{locks_, won.name().substr(0, name_.size())};
    held_by_this_thread().emplace(key, held_lock{std::move(won), shared});
    return true;
}

acquire_options basic_mutex::terms(bool shared) const noexcept {
    acquire_options chosen = options_;
    chosen.shared = shared;
    return chosen;
}

void basic_mutex::acquire(bool shared) const {
    if (!reenter())
        static_cast<void>(keep(locks_->acquire(name_, terms(shared)), shared));
    just_locked() = name_;
}

bool basic_mutex::try_once(bool shared) const {
    return reenter() || keep(locks_->try_acquire(name_, terms(shared)), shared);
}

/// `std::lock` locks one mutex, tries the others, and starts again from the one that was busy. A
/// release goes straight to a waiter, so among rivals those tries would all keep failing. To break
/// the cycle, a try waits briefly if this thread has just locked a name that sorts earlier. Its
/// rivals do not wait, and so give up the names that it needs.
bool basic_mutex::try_acquire(bool shared) const {
    using std::chrono::steady_clock;
    const steady_clock::time_point started = steady_clock::now();
    if (try_once(shared))
        return true;
    const std::string first = std::exchange(just_locked(), {});
    if (first.empty() || first >= name_)
        return false;
    const interval patience = std::clamp<interval>(10 * (steady_clock::now() - started), 20ms, 1s);
    if (!try_acquire_for(shared, patience))
        return false;
    just_locked() = first;
    return true;
}

bool basic_mutex::try_acquire_for(bool shared, interval patience) const {
    acquire_options timed = terms(shared);
    timed.timeout = patience;
    try {
        return reenter() || keep(locks_->acquire(name_, timed), shared);
    } catch (const error& failure) {
        if (failure.code() == errc::busy)
            return false;
        if (failure.code() != errc::timed_out)
            throw;
    }
    return try_once(shared); // The time was too short to find out.
}

// NOLINTNEXTLINE(bugprone-exception-escape): spdlog catches what its sinks throw.
void basic_mutex::unlock() noexcept {
    held_lock* held = find_held({locks_, name_});
    if (held == nullptr) {
        return locks_->async().logger()->error(
            "redlock: {:?} was unlocked by a thread that does not hold it, which changes nothing; "
            "unlock a mutex on the thread that locked it",
            name_);
    }
    just_locked().clear();
    if (--held->entries != 0)
        return;
    auto last = held_by_this_thread().extract({locks_, name_});
    try {
        locks_->release(last.mapped().won);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the destructor releases too.
    }
}

bool basic_mutex::valid() const noexcept {
    const held_lock* held = find_held({locks_, name_});
    return held != nullptr && held->won.valid();
}

std::uint64_t basic_mutex::fence() const noexcept {
    const held_lock* held = find_held({locks_, name_});
    return held != nullptr ? held->won.fence() : 0;
}

std::stop_token basic_mutex::stop_token() const {
    const held_lock* held = find_held({locks_, name_});
    return held != nullptr ? loss_token(held->won) : lease{}.stop_token();
}

} // namespace redlock::detail
