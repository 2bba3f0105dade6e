#include "core/nodes/handshake.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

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

std::optional<fault> mode_fault(std::string_view mode) {
    if (mode == "cluster") {
        return fault{answer::misconfigured,
                     "it runs in cluster mode, whose failover loses locks; use standalone masters"};
    }
    if (mode == "sentinel") {
        return fault{answer::misconfigured,
                     "it is a Sentinel; give the addresses of independent masters instead"};
    }
    return std::nullopt;
}

} // namespace

fault fault_of(std::string_view error_reply) {
    constexpr std::size_t shown = 200;
    if (error_reply.starts_with("NOAUTH")) {
        return {answer::misconfigured,
                "it needs a password; write its address as redis://:password@host:port"};
    }
    return {answer_to(error_reply), fmt::format("it replied {:?}", error_reply.substr(0, shown))};
}

void write_login(const std::optional<credentials>& login, unsigned database, std::string& out,
                 pipeline& expected) {
    if (login) {
        wire::write_auth(out, login->user, login->password);
        expected.expect(step::auth);
    }
    wire::write_server_info(out);
    expected.expect(step::server_info);
    if (database != 0) {
        wire::write_select(out, database);
        expected.expect(step::select);
    }
}

std::optional<fault> read_login_reply(step asked, const wire::reply& from, server_facts& learned) {
    if (from.type == wire::reply_type::error) {
        if (asked == step::server_info && wire::is_denial(from.text))
            return std::nullopt; // The restart guard has a slower way without INFO.
        return asked == step::auth ? auth_fault(from.text) : fault_of(from.text);
    }
    if (asked == step::server_info) {
        const wire::server_info info = wire::read_server_info(from);
        learned.version = product_of(info);
        std::optional<fault> wrong_kind = mode_fault(info.mode);
        if (wrong_kind)
            learned.role = info.mode;
        return wrong_kind;
    }
    wire::read_ok(from);
    return std::nullopt;
}

} // namespace redlock::core
