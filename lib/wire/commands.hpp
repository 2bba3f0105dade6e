#pragma once

// Requests as bytes. Every argument has a length prefix, so no name or label is ever syntax.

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

/// The library's own keys start with this, after the key prefix.
inline constexpr std::string_view reserved_prefix = "__redlock__:";

/// How many requests of this kind one command takes. A script blocks its server, so it is limited.
constexpr std::size_t locks_per_command(const request& kind) noexcept {
    return is<ask::acquire, ask::fill, ask::revoke, ask::scan>(kind) ? 1 : 256;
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

struct own_keys {
    explicit own_keys(std::string_view key_prefix);

    std::string marker;
    std::string fences;
    std::string waiting;
};

/// Which of a fixed number of counters serves a key. Part of the stored format.
std::uint32_t fence_counter(std::string_view key) noexcept;

void write_auth(std::string& out, std::string_view user, std::string_view password);
void write_server_info(std::string& out);
void write_select(std::string& out, unsigned database);
void write_probe(std::string& out, std::string_view marker, std::string_view fresh_epoch);
void write_epoch_read(std::string& out, std::string_view marker);
void write_subscribe(std::string& out, std::string_view channel);

/// Writes the commands on locks. A script goes whole, unless the server is thought to have it.
class lock_writer {
public:
    lock_writer(std::string& out, const own_keys& keys, script_set cached) noexcept
        : out_{&out}, keys_{&keys}, cached_{cached} {}

    /// One command, for up to `locks_per_command` requests of one kind.
    void write(lock_requests locks);

    [[nodiscard]] script_set used() const noexcept { return used_; }

private:
    void begin(const script& called, lock_requests locks, std::size_t arguments,
               std::initializer_list<std::string_view> leading_keys = {});
    template <class Kind>
    void with_fences(const script& called, lock_requests locks);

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
    void write(const ask::scan& asked, lock_requests);

    std::string* out_;
    const own_keys* keys_;
    script_set cached_;
    script_set used_;
};

} // namespace redlock::wire
