#pragma once

#include <redlock/blocking_client.hpp>
#include <redlock/options.hpp>

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>

namespace redlock {
namespace detail {

/// A TimedLockable over one name. Its owner is the client, the name and the thread together, so
/// objects with the same client and name are the same mutex. The client must outlive it.
///
/// A lock can be lost while it is held, so long work should heed `valid` or `stop_token`.
class basic_mutex {
public:
    basic_mutex(const basic_mutex&) = delete;
    basic_mutex& operator=(const basic_mutex&) = delete;

    /// Waits for the holder, and through outages. Throws `redlock::error`.
    void lock() { acquire(false); }

    // These return false only if someone else holds the lock, and throw `redlock::error` for any
    // other obstacle. However short the time, they try once. For `std::lock`, a `try_lock` that
    // follows a `lock` of a name that sorts before it waits a few round trips for its turn.
    [[nodiscard]] bool try_lock() { return try_acquire(false); }
    [[nodiscard]] bool try_lock_for(interval patience) { return try_acquire_for(false, patience); }

    template <class Clock, class Duration>
    [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration>& deadline) {
        return try_lock_for(time_until(deadline));
    }

    /// Waits for a quorum's answer, for `node_timeout` at most. If the calling thread does not hold
    /// the lock, it only logs an error.
    void unlock() noexcept;

    /// Whether the calling thread holds the lock at this instant.
    [[nodiscard]] bool valid() const noexcept;

    /// The calling thread's fencing token, or zero if it has not locked the mutex.
    [[nodiscard]] std::uint64_t fence() const noexcept;

    /// Is stopped when the calling thread's lock is lost, and at once if it has none. Callbacks
    /// run on the client's executor, and must not block.
    [[nodiscard]] std::stop_token stop_token() const;

protected:
    enum class reentry : bool { refused, counted };

    basic_mutex(blocking_client& locks, name_view name, acquire_options options, reentry rule);
    ~basic_mutex() = default;

    void acquire(bool shared) const;
    [[nodiscard]] bool try_acquire(bool shared) const;
    [[nodiscard]] bool try_acquire_for(bool shared, interval patience) const;

    template <class Clock, class Duration>
    static interval time_until(const std::chrono::time_point<Clock, Duration>& deadline) {
        return interval{deadline.time_since_epoch()} - interval{Clock::now().time_since_epoch()};
    }

private:
    [[nodiscard]] acquire_options terms(bool shared) const noexcept;
    [[nodiscard]] bool try_once(bool shared) const;
    [[nodiscard]] bool reenter() const;
    [[nodiscard]] bool keep(lease won, bool shared) const;

    blocking_client* locks_;
    std::string name_;
    acquire_options options_;
    reentry rule_;
};

} // namespace detail

/// Locking it twice in one thread throws `std::errc::resource_deadlock_would_occur`.
class mutex : public detail::basic_mutex {
public:
    /// It always has a fence, and ignores `options.owner` and `options.shared`. With
    /// `options.slots`, that many threads can hold it.
    mutex(blocking_client& locks, name_view name, const acquire_options& options = {})
        : basic_mutex{locks, name, options, reentry::refused} {}
};

/// Counts a thread's entries, and unlocks at its last exit. Re-entering a lost lock throws.
class recursive_mutex : public detail::basic_mutex {
public:
    recursive_mutex(blocking_client& locks, name_view name, const acquire_options& options = {})
        : basic_mutex{locks, name, options, reentry::counted} {}
};

/// A SharedTimedLockable, for `std::shared_lock`. A waiting writer goes before later readers.
class shared_mutex : public detail::basic_mutex {
public:
    shared_mutex(blocking_client& locks, name_view name, const acquire_options& options = {})
        : basic_mutex{locks, name, options, reentry::refused} {}

    void lock_shared() { acquire(true); }
    [[nodiscard]] bool try_lock_shared() { return try_acquire(true); }
    [[nodiscard]] bool try_lock_shared_for(interval patience) {
        return try_acquire_for(true, patience);
    }

    template <class Clock, class Duration>
    [[nodiscard]] bool
    try_lock_shared_until(const std::chrono::time_point<Clock, Duration>& deadline) {
        return try_lock_shared_for(time_until(deadline));
    }

    void unlock_shared() noexcept { unlock(); }
};

} // namespace redlock
