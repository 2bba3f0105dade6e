#pragma once

#include "support/descriptor.hpp"
#include "support/process.hpp"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::support {

using words = std::vector<std::string>;

inline constexpr std::string_view no_answer = "(no answer)";

/// Runs one command on a connection of its own, after `prelude`'s. The reply comes as text:
/// `no_answer`, "(nil)", "(error) ...", or an array's elements each followed by a newline.
std::string redis_command(std::uint16_t port, const words& command,
                          const std::vector<words>& prelude = {});

/// Returns once the server on this loopback port answers, and throws if it never does.
void await_redis(std::uint16_t port);

/// Calls `signal`, and returns once the clock of the server on this port has stepped forward.
void await_clock_step(std::uint16_t port, const std::function<void()>& signal);

/// A throwaway `redis-server` on a loopback port that stays its own across restarts.
class redis_server {
public:
    enum class clock : bool { real, steppable };

    /// Returns once the server answers. `launcher` goes before its command.
    explicit redis_server(words arguments = {}, clock kind = clock::real, words launcher = {});
    redis_server(const redis_server&) = delete;
    redis_server& operator=(const redis_server&) = delete;
    ~redis_server();

    [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
    [[nodiscard]] std::string address() const;

    /// With the keys of the last SAVE, if there was one.
    void start();
    void discard_snapshot() const noexcept;
    void kill() { process_.reset(); }
    void restart();
    void freeze() const { process_->freeze(); }
    void thaw() const { process_->thaw(); }

    /// For a steppable clock. It steps forward by `clock_step`, until the next start.
    void step_clock() const;

    std::string command(const words& command, const std::vector<words>& prelude = {}) const {
        return redis_command(port_, command, prelude);
    }

    /// One field of INFO, or nothing.
    [[nodiscard]] std::string info(std::string_view field) const;

    [[nodiscard]] bool is_version_6_0() const { return info("redis_version").starts_with("6.0."); }

private:
    words arguments_;
    words launcher_;
    loopback_socket reservation_;
    std::uint16_t port_ = reservation_.reserve_port();
    std::filesystem::path snapshot_;
    std::unique_ptr<process> process_;
};

class redis_servers : public std::deque<redis_server> {
public:
    explicit redis_servers(std::size_t nodes, const words& arguments = {},
                           redis_server::clock kind = redis_server::clock::real);

    [[nodiscard]] words addresses() const;
};

} // namespace redlock::support
