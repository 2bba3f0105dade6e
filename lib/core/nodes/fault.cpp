#include "core/nodes/fault.hpp"

#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <array>

namespace redlock::core {
namespace {

answer answer_to(std::string_view error_reply) {
    return wire::is_configuration_error(error_reply) ? answer::misconfigured : answer::failed;
}

} // namespace

fault fault_of(std::string_view error_reply) {
    constexpr std::size_t shown = 200;
    if (error_reply.starts_with("NOAUTH")) {
        return {answer::misconfigured,
                "it needs a password; write its address as redis://:password@host:port"};
    }
    const bool refuses_writes = wire::is_write_refusal(error_reply);
    return {answer_to(error_reply),
            fmt::format("it {} {:?}", refuses_writes ? "refuses writes:" : "replied",
                        wire::cause_of(error_reply).substr(0, shown)),
            refuses_writes, wire::is_redirection(error_reply)};
}

fault fault_of(const wire::protocol_error& bad) {
    constexpr std::array what{"a malformed or oversized reply", "an oversized reply",
                              "a reply that does not fit its request",
                              "a reply that nothing asked for"};
    return {answer::failed, fmt::format("it sent {}; is it a Redis server?",
                                        what.at(static_cast<std::size_t>(bad.cause)))};
}

/// A server that does not know AUTH quotes its arguments, so its text is never passed on.
fault auth_fault(std::string_view error_reply) {
    if (error_reply.starts_with("ERR max number of clients"))
        return {answer::failed, "it is at maxclients"};
    return {answer_to(error_reply), "it refused the credentials; check that it has a password, and "
                                    "write a user as user:password@ or user:@"};
}

fault replica_fault() {
    return {.answer = answer::misconfigured,
            .detail =
                "it is a replica, which can lack its master's locks; give the master's address",
            .is_demoted = true};
}

} // namespace redlock::core
