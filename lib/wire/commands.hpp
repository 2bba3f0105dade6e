#pragma once

// Requests as bytes.

#include "wire/keys.hpp"
#include "wire/requests.hpp"
#include "wire/script.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace redlock::wire {

/// A script blocks its server, so one call takes at most this many locks.
inline constexpr std::size_t max_locks_per_script = 256;

/// How many requests of this kind one command takes.
constexpr std::size_t locks_per_command(const request& kind) noexcept {
    return lists(kind) || is<ask::append, ask::acquire, ask::fill, ask::revoke>(kind)
               ? 1
               : max_locks_per_script;
}

/// Lua's numbers are exact only below this.
inline constexpr std::uint64_t fence_limit = std::uint64_t{1} << 53U;

/// For how long a queue keeps a waiter that does not ask again.
inline constexpr std::chrono::milliseconds queue_patience{1000};

struct lock_request {
    std::string_view key;
    std::string_view value;
    const request* what;
};

using lock_requests = std::span<const lock_request>;

/// What a server is known to have, which changes how commands are written for it.
struct server_hints {
    script_set scripts{};

    /// Whether some lock may have waiters. If not, many releases at once leave out the keys of
    /// their queues, which would make them a third slower.
    bool waiters = false;

    bool operator==(const server_hints&) const = default;
};

void write_auth(std::string& out, std::string_view user, std::string_view password);
void write_hello(std::string& out);
void write_info(std::string& out, std::string_view section);
void write_select(std::string& out, unsigned database);
void write_marker_read(std::string& out, std::string_view marker);
void write_marker_removal(std::string& out, std::string_view marker);
void write_subscribe(std::string& out, const own_keys& keys, std::string_view channel);

/// The reply is 1 if the server still has its unreplicated key, and an error while its slot moves.
void write_replication_check(std::string& out, const own_keys& keys);

/// Has the replicas acknowledge at once, and waits for that many of them.
void write_wait(std::string& out, std::size_t replicas, std::chrono::milliseconds limit);

/// A write that changes nothing, and that a replica refuses.
void write_empty_write(std::string& out, std::string_view marker);

/// Writes the commands on locks. A script goes whole, unless the server is thought to have it.
class lock_writer {
public:
    lock_writer(std::string& out, const own_keys& keys, server_hints known) noexcept
        : out_{&out}, keys_{&keys}, known_{known} {}

    /// One command, for up to `locks_per_command` requests of one kind.
    void write(lock_requests locks);

    /// Updates the holders that are listed under the semaphore `name`, for requests on its slots.
    /// It must be written before the command for those requests.
    void occupy(std::string_view name, std::size_t slots, lock_requests locks);

    // `set` for each lock and then one `raise_counters` do for exclusive locks what `write` does
    // for `ask::take`, at half the cost per lock. But they also raise the fence counter of a lock
    // that is refused.
    void set(const lock_request& lock, std::chrono::milliseconds ttl);
    void raise_counters(lock_requests locks);

    [[nodiscard]] script_set used() const noexcept { return used_; }

private:
    void write_key(std::string_view key, std::string_view suffix = {});
    void begin(const script& called, std::size_t keys, std::size_t arguments);
    void begin_whole(const script& called, std::size_t keys, std::size_t arguments);
    void begin(const script& called, lock_requests locks, std::size_t arguments,
               std::initializer_list<std::string_view> leading_keys = {}, bool with_queues = false);
    template <class Kind>
    void with_fences(const script& called, lock_requests locks, bool with_queues);

    void write(const ask::append& asked, lock_requests one);
    void write(const ask::record&, lock_requests locks);
    void write(const ask::wait&, lock_requests locks);
    void write(const ask::release&, lock_requests locks);
    void write(const ask::acquire& asked, lock_requests one);
    void write(const ask::take&, lock_requests locks);
    void write(const ask::swap&, lock_requests locks);
    void write(const ask::fill& asked, lock_requests one);
    void write(const ask::confirm&, lock_requests locks);
    void write(const ask::renew&, lock_requests locks);
    void write(const ask::revoke& asked, lock_requests one);
    void write(const ask::inspect&, lock_requests locks);
    void write(const ask::recall&, lock_requests locks);
    void write(const ask::read_journal& asked, lock_requests one);
    void write(const ask::range& asked, lock_requests one);
    void write(const ask::scan& asked, lock_requests);
    void write(const ask::sift& asked, lock_requests);

    std::string* out_;
    const own_keys* keys_;
    server_hints known_;
    script_set used_;
};

} // namespace redlock::wire
