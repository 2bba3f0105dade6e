#pragma once

#include "wire/reply_reader.hpp"

#include <redlock/report.hpp>

#include <string>
#include <string_view>

namespace redlock::core {

/// Why a server does not answer requests.
struct fault {
    redlock::answer answer;
    std::string detail;
    bool refuses_writes = false;

    /// The server is not the master. That is temporary if the node can fail over, and otherwise a
    /// misconfiguration.
    bool is_demoted = false;
};

/// An error reply, as a misconfiguration or as a failure that may pass.
fault fault_of(std::string_view error_reply);
fault fault_of(const wire::protocol_error& bad);

/// For an error reply to AUTH.
fault auth_fault(std::string_view error_reply);
fault replica_fault();

} // namespace redlock::core
