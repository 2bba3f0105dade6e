// What a fake server says of itself.

#include "testing/fake_server.hpp"

#include <spdlog/fmt/fmt.h>

namespace redlock::testing {

using std::chrono::floor;
using std::chrono::seconds;

// NOLINTNEXTLINE(readability-make-member-function-const): it is a handler.
resp::reply fake_server::time(const words& /*command*/) {
    return resp::array({resp::text(std::to_string(floor<seconds>(now_).count())),
                        resp::text(std::to_string((now_ % seconds{1}).count() * 1000))});
}

std::string fake_server::replication_info() const {
    std::map<std::size_t, std::int64_t> all = replicas;
    if (config.has_replicas)
        all.emplace(1, offset_);
    std::string lines = fmt::format("role:{}\r\nmaster_replid:{}\r\nmaster_replid2:{}\r\n"
                                    "repl_backlog_active:{:d}\r\nmaster_repl_offset:{}\r\n",
                                    config.replica ? "slave" : config.master_role, replid_,
                                    replid2_, config.has_replicas || syncs != 0, offset_);
    for (std::size_t number = 0; const auto& [port, acknowledged] : all)
        lines += fmt::format("slave{}:ip=replica,port={},state=online,offset={},lag=0\r\n",
                             number++, port, acknowledged);
    return lines;
}

resp::reply fake_server::info(const words& command) {
    if (config.info_denied)
        return resp::error("NOPERM this user has no permissions to run the 'info' command");
    const std::string& section = command.at(1);
    std::string lines;
    if (section == "server") {
        lines = fmt::format("redis_mode:{}\r\nrun_id:{}\r\nuptime_in_seconds:{}\r\n", config.mode,
                            run_id_, (floor<seconds>(now_) - floor<seconds>(started_)).count());
    } else if (section == "replication") {
        lines = replication_info();
    } else if (section == "memory") {
        lines =
            fmt::format("maxmemory:{:d}\r\nmaxmemory_policy:{}\r\n", config.evicting || config.full,
                        config.evicting ? "allkeys-lru" : "noeviction");
    } else if (section == "stats") {
        lines = fmt::format("evicted_keys:{}\r\nsync_full:{}\r\n", evictions_, syncs);
    } else {
        for (const std::string& name : tampering_)
            lines += fmt::format("cmdstat_{}:calls=1\r\n", name);
    }
    return resp::text(fmt::format("# {}\r\n{}", section, lines));
}

} // namespace redlock::testing
