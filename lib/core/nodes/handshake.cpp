#include "core/nodes/handshake.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

#include <array>

namespace redlock::core {
namespace {

answer answer_to(std::string_view error_reply) {
    return wire::is_configuration_error(error_reply) ? answer::misconfigured : answer::failed;
}

/// A server that does not know AUTH quotes its arguments, so its text is never passed on.
fault auth_fault(std::string_view error_reply) {
    if (error_reply.starts_with("ERR max number of clients"))
        return {answer::failed, "it is at maxclients"};
    return {answer_to(error_reply), "it refused the credentials; check that it has a password, and "
                                    "write a user as user:password@ or user:@"};
}

std::string product_of(const wire::server_info& info) {
    if (!info.valkey_version.empty())
        return fmt::format("Valkey {}", info.valkey_version);
    return info.redis_version.empty() ? "" : fmt::format("Redis {}", info.redis_version);
}

/// What is not known is empty.
std::optional<fault> kind_fault(std::string_view mode, std::string_view role,
                                server_facts& learned) {
    if (mode == "cluster" || mode == "sentinel")
        learned.role = mode;
    if (mode == "cluster") {
        return fault{answer::misconfigured,
                     "it runs in cluster mode, whose failover loses locks; use standalone masters"};
    }
    if (mode == "sentinel") {
        return fault{answer::misconfigured,
                     "it is a Sentinel; give the addresses of independent masters instead"};
    }
    if (role.empty() || role == "master")
        return std::nullopt;
    learned.role = "replica";
    return replica_fault();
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
            refuses_writes};
}

fault fault_of(const wire::protocol_error& bad) {
    constexpr std::array what{"a malformed or oversized reply", "an oversized reply",
                              "a reply that does not fit its request",
                              "a reply that nothing asked for"};
    return {answer::failed, fmt::format("it sent {}; is it a Redis server?",
                                        what.at(static_cast<std::size_t>(bad.cause)))};
}

fault replica_fault() {
    return {answer::misconfigured, "it is a replica, which can lack its master's locks; give the "
                                   "addresses of independent masters"};
}

void write_login(const std::optional<credentials>& login, unsigned database,
                 const wire::witness& witness, std::string& out, pipeline& expected) {
    if (login) {
        wire::write_auth(out, login->user, login->password);
        expected.expect(step::auth);
    }
    wire::write_info(out, "server");
    expected.expect(step::server_info);
    if (database != 0) {
        wire::write_select(out, database);
        expected.expect(step::select);
    }
    witness.write_check(out);
    expected.expect(step::witness_check);
}

std::optional<fault> read_login_reply(step asked, const wire::reply& from, server_facts& learned,
                                      std::string& out, pipeline& expected) {
    const bool refused = from.type == wire::reply_type::error;
    if (asked == step::witness_check) {
        learned.had_marker = !refused;
        return std::nullopt;
    }
    if (asked == step::hello)
        return kind_fault(wire::read_hello(from, "mode"), wire::read_hello(from, "role"), learned);
    // The restart guard has a slower way without INFO, and no ACL can deny HELLO.
    if (asked == step::server_info && refused && wire::is_denial(from.text)) {
        learned.has_info = false;
        wire::write_hello(out);
        expected.expect(step::hello);
        return std::nullopt;
    }
    if (refused)
        return asked == step::auth ? auth_fault(from.text) : fault_of(from.text);
    if (asked == step::server_info) {
        const wire::server_info info = wire::read_server_info(from);
        learned.version = product_of(info);
        learned.has_info = info.has_run_id;
        return kind_fault(info.mode, {}, learned);
    }
    wire::read_ok(from);
    return std::nullopt;
}

} // namespace redlock::core
