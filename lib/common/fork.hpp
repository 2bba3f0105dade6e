#pragma once

// A forked child has a copy of its parent's clients, and shares their sockets. It must leave both
// alone: whatever it sent would be taken for the parent's word.

#include <atomic>

namespace redlock {

/// Remembers the process that made it.
class home_process {
public:
    home_process();

    /// Whether this is a forked child of that process.
    [[nodiscard]] bool is_inherited() const noexcept {
        return forks_->load(std::memory_order_relaxed) != forks_at_start_;
    }

    /// Throws `redlock::error` with `errc::forked` if so.
    void refuse_if_inherited() const;

private:
    // A pointer, since a plug-in may have a copy of the library with a count of its own.
    const std::atomic<unsigned>* forks_;
    unsigned forks_at_start_;
};

/// While this lives, a forked child finds a dead socket in the descriptor's place. So its event
/// loop cannot read the parent's replies, and it does not keep the parent's connections open.
///
/// It must be destroyed before the descriptor is closed.
class private_descriptor {
public:
    explicit private_descriptor(int descriptor);
    private_descriptor(const private_descriptor&) = delete;
    private_descriptor& operator=(const private_descriptor&) = delete;
    ~private_descriptor();

private:
    int descriptor_;
};

} // namespace redlock
