// The documented recipe for a fenced store, on PostgreSQL.

#include "command/common.hpp"

#include "support/documents.hpp"

#include <redlock.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <spdlog/fmt/fmt.h>

namespace redlock::command {

/// Its server listens on a Unix socket only, and does not run as root.
struct database : scripted_shell {
    database() {
        BOOST_TEST_REQUIRE(wait_until([&] { return psql("SELECT 1") == "1\n"; }, 60s));
        psql("CREATE TABLE accounts (id int, balance int, fence bigint);"
             "INSERT INTO accounts VALUES (7, 1000, 0)");
    }

    [[nodiscard]] support::words server_command() const {
        sh("chmod 777 .");
        return {"bash", "-c",
                fmt::format(R"sh(cd '{}'; PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -1):$PATH
                    ((EUID)) || as='setpriv --reuid nobody --regid nogroup --clear-groups --pdeathsig KILL'
                    $as initdb --no-sync --auth trust --username test data >log &&
                    exec $as postgres -D data -k "$PWD" -c listen_addresses= 2>log)sh",
                            folder / ".")};
    }

    std::string psql(const std::string& statement, const std::string& variables = {}) const {
        return sh(fmt::format("psql -XqAt -h \"$PWD\" -U test postgres {} <<'SQL'\n{}\nSQL",
                              variables, statement))
            .output;
    }

    /// A holder adds 100, and is paused between its read and its write, so that the write comes
    /// between its successor's. That one adds 1. Returns how much is missing of what was accepted.
    int lost_by(const std::string& read, const std::string& write) {
        const client_options options{.nodes = nodes.addresses(),
                                     .max_ttl = 2s,
                                     .node_timeout = 10min,
                                     .restart_guard = false};
        const auto variables = [](const lease& held, int balance = 0) {
            return fmt::format("-v fence={} -v balance={}", held.fence(), balance);
        };
        boost::asio::io_context paused;
        client first{paused, options};
        auto pending = first.async_acquire("account:7", {.fence = true}, boost::asio::use_future);
        while (pending.wait_for(0s) != std::future_status::ready)
            paused.run_one();
        const lease stale = pending.get();
        const int before = std::stoi(psql(read, variables(stale)));

        blocking_client second{options};
        const lease current = second.acquire("account:7", {.fence = true});
        const int seen = std::stoi(psql(read, variables(current)));
        const int accepted = (psql(write, variables(stale, before + 100)).empty() ? 0 : 100) +
                             (psql(write, variables(current, seen + 1)).empty() ? 0 : 1);
        BOOST_TEST(accepted % 100 == 1);
        return before + accepted - std::stoi(psql("SELECT balance FROM accounts"));
    }

    support::process server{server_command()};
};

BOOST_FIXTURE_TEST_SUITE(fenced_store_tests, database)

BOOST_AUTO_TEST_CASE(a_paused_holder_loses_no_update_if_reads_stamp_the_fence) {
    const std::string recipe = support::listing_in(REDLOCK_ROOT "/docs/guarantees.md", "-- Read");
    const std::size_t write = recipe.find("-- Write");
    BOOST_TEST(lost_by(recipe.substr(0, write), recipe.substr(write)) == 0);

    BOOST_TEST(lost_by("SELECT balance FROM accounts",
                       "UPDATE accounts SET balance = :balance, fence = :fence "
                       "WHERE fence <= :fence RETURNING id") == 100);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace redlock::command
