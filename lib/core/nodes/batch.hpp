#pragma once

#include "core/base/round.hpp"
#include "wire/commands.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redlock::core {

/// The rounds of one turn of the event loop, encoded as commands. Healthy nodes all get the same
/// rounds, so they share one encoding.
class batch {
public:
    enum class purpose : std::uint8_t {
        locks,
        occupy,   ///< Enters slots under their semaphore's name. Its rounds come again later.
        set,      ///< The first half of a fenced acquire. Its round comes again later.
        counters, ///< The second half of many fenced acquires: raises their counters.
    };

    struct command {
        std::size_t rounds;
        batch::purpose purpose;
    };

    explicit batch(const wire::own_keys& keys) noexcept : keys_{&keys} {}

    /// Keeps the previous encoding if the rounds are the same, and `known` differs in nothing that
    /// affects them.
    void encode(const std::vector<round_ptr>& rounds, wire::server_hints known);
    void clear() noexcept;

    [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

    /// In the order of their replies.
    [[nodiscard]] std::span<round* const> rounds() const noexcept { return ordered_; }

    /// What each command is, and how many of the rounds it serves.
    [[nodiscard]] std::span<const command> commands() const noexcept { return commands_; }

    [[nodiscard]] wire::script_set scripts() const noexcept { return scripts_; }
    [[nodiscard]] bool asks_for_votes() const noexcept { return asks_for_votes_; }

private:
    void occupy(const std::vector<round_ptr>& rounds, std::size_t kind, wire::lock_writer& writer);
    [[nodiscard]] bool set_then_raise(const std::vector<round_ptr>& rounds,
                                      wire::lock_writer& writer);
    void enlist(round& next);
    void add(round& next, wire::lock_writer& writer);
    void end_command(wire::lock_writer& writer);

    const wire::own_keys* keys_;
    std::vector<round_ptr> given_;
    std::vector<round*> ordered_;
    std::vector<command> commands_;
    std::vector<wire::lock_request> locks_;
    std::string bytes_;
    wire::server_hints known_;
    wire::script_set scripts_;
    bool asks_for_votes_ = false;
};

} // namespace redlock::core
