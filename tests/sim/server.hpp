#pragma once

#include "sim/clock.hpp"
#include "testing/fake_server.hpp"

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace redlock::sim {

namespace resp = testing::resp;
using testing::fake_server;
using testing::words;

/// Both kinds of machine start their wall clocks here.
inline constexpr time wall_origin = std::chrono::seconds{1'900'000'000};

/// A machine that runs a fake Redis, and has done so for an hour when the run starts.
class server {
public:
    server(const time& now, std::size_t index)
        : now_{&now}, redis_{"n" + std::to_string(index), reading() - std::chrono::hours{1}} {}

    /// Its Redis, with the clock brought up to date.
    fake_server& redis() {
        redis_.set_time(reading());
        return redis_;
    }

    [[nodiscard]] bool up() const noexcept { return up_; }

    /// Connections belong to one life, and break when it ends.
    [[nodiscard]] unsigned life() const noexcept { return life_; }

    void break_connections() noexcept { ++life_; }

    void kill() noexcept {
        up_ = false;
        frozen = false;
        break_connections();
    }

    void restart(fake_server::dataset snapshot = {}) {
        kill();
        redis().restart(std::move(snapshot));
        up_ = true;
    }

    [[nodiscard]] std::optional<std::string> value_of(const std::string& key) {
        const auto found = redis().keys().find(key);
        return found != redis_.keys().end() ? found->second.text : std::nullopt;
    }

    /// How many keys it has besides the library's own.
    [[nodiscard]] std::size_t locks() {
        std::size_t count = 0;
        for (const auto& each : redis().keys())
            count += each.first.find("__redlock__:") == std::string::npos ? 1U : 0U;
        return count;
    }

    drifting_clock clock{wall_origin};
    bool frozen = false;

    /// If set, it gets the clients' commands in place of `redis().execute`.
    std::function<resp::reply(const words&)> intercept;

    /// Commands received, probes excepted.
    std::size_t lock_commands = 0;

private:
    [[nodiscard]] std::chrono::milliseconds reading() const {
        return std::chrono::floor<std::chrono::milliseconds>(clock.read(*now_));
    }

    const time* now_;
    fake_server redis_;
    bool up_ = true;
    unsigned life_ = 0;
};

} // namespace redlock::sim
