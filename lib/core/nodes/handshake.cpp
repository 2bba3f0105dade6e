#include "core/nodes/handshake.hpp"

#include "wire/commands.hpp"
#include "wire/replies.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::core {
namespace {

std::string product_of(const wire::server_info& info) {
    if (!info.valkey_version.empty())
        return fmt::format("Valkey {}", info.valkey_version);
    return info.redis_version.empty() ? "" : fmt::format("Redis {}", info.redis_version);
}

/// Why a server of this mode and role must not vote, if so. Either is empty if it is unknown.
std::optional<fault> kind_fault(std::string_view mode, std::string_view role,
                                server_facts& learned) {
    if (mode == "sentinel") {
        learned.role = mode;
        return fault{answer::misconfigured,
                     "it is a Sentinel; write redis+sentinel://host:port,host:port/master-name"};
    }
    if (mode == "cluster" && !learned.in_cluster) {
        learned.role = mode;
        return fault{answer::misconfigured, std::string{mixed_with_cluster}};
    }
    if (role.empty() || role == "master")
        return std::nullopt;
    learned.role = "replica";
    return replica_fault();
}

} // namespace

void write_login(const std::optional<credentials>& login, unsigned database,
                 const wire::trace& trace, std::string& out, pipeline& expected) {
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
    trace.write_check(out);
    expected.expect(step::trace_check);
}

std::optional<fault> read_login_reply(step asked, const wire::reply& from, server_facts& learned,
                                      std::string& out, pipeline& expected) {
    const bool refused = from.type == wire::reply_type::error;
    if (asked == step::trace_check) {
        learned.had_marker = !refused;
        return std::nullopt;
    }
    if (asked == step::hello)
        return kind_fault(wire::read_field(from, "mode"), wire::read_field(from, "role"), learned);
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
        learned.has_info = !info.run_id.empty();
        if (info.is_eventually_consistent) {
            return fault{answer::misconfigured,
                         "its service promises only eventual consistency, so "
                         "it can grant a lock twice; use another"};
        }
        return kind_fault(info.mode, {}, learned);
    }
    wire::read_ok(from);
    return std::nullopt;
}

} // namespace redlock::core
