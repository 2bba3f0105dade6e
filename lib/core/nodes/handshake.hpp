#pragma once

// Logging in, and finding out that a server is of a kind that must not vote.

#include "core/base/settings.hpp"
#include "core/nodes/pipeline.hpp"
#include "wire/reply_reader.hpp"

#include <redlock/report.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace redlock::core {

/// Why a node does not answer requests.
struct fault {
    redlock::answer answer;
    std::string detail;
};

/// What a node's server was last seen to be.
struct server_facts {
    std::string version{};
    std::string role{};
    duration round_trip{};
};

/// An error reply, as a misconfiguration or as a failure that may pass.
fault fault_of(std::string_view error_reply);

/// Nothing is written to the server before these have succeeded: it could reach the wrong
/// database, or run as the wrong user.
void write_login(const std::optional<credentials>& login, unsigned database, std::string& out,
                 pipeline& expected);

std::optional<fault> read_login_reply(step asked, const wire::reply& from, server_facts& learned);

} // namespace redlock::core
