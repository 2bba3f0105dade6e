#pragma once

// Logging in, and finding out that a server is of a kind that must not vote.

#include "core/base/settings.hpp"
#include "core/nodes/fault.hpp"
#include "core/nodes/pipeline.hpp"
#include "wire/probe.hpp"
#include "wire/reply_reader.hpp"

#include <redlock/report.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace redlock::core {

inline constexpr std::string_view mixed_with_cluster =
    "the list has a server in cluster mode beside others; list only nodes of that one cluster, or "
    "none";

/// What a node's server was last seen to be.
struct server_facts {
    bool in_cluster = false; ///< Whether the client expects a cluster node.
    std::string version{};
    std::string role{};
    duration round_trip{};
    std::chrono::microseconds clock_offset{};

    // Learned at each login.
    bool has_info = false;
    bool had_marker = false;
};

/// Nothing else is sent until these commands have succeeded: a request could reach the wrong
/// database, or run as the wrong user.
void write_login(const std::optional<credentials>& login, unsigned database,
                 const wire::trace& trace, std::string& out, pipeline& expected);

/// Returns why the server cannot be used, if so. It may add a further command to `out`.
std::optional<fault> read_login_reply(step asked, const wire::reply& from, server_facts& learned,
                                      std::string& out, pipeline& expected);

} // namespace redlock::core
