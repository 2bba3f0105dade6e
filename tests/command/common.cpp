#include "command/common.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>

namespace redlock::command {
namespace {

// R has what tests need of any call: new servers vote, and a loaded machine causes no timeout.
constexpr std::string_view prelude = R"sh(
exec 2>&1 </dev/null
export R='redlock --no-restart-guard --node-timeout 60s'
until_exists() { until [ -s "$1" ]; do sleep 0.01; done; }
until_gone() { while grep -qs '^State:.[^Z]' "/proc/$(cat "$1")/status"; do sleep 0.01; done; }
hold() { rm -f started; $R run "$@" -- sh -c 'echo $$ >started; exec sleep 600' & until_exists started; }
)sh";

} // namespace

shell_result scripted_shell::sh(const std::string& script) const {
    BOOST_TEST_CHECKPOINT(script);
    support::process shell{{"env", "-C", folder / ".",
                            fmt::format("REDLOCK_NODES={}", fmt::join(nodes.addresses(), ",")),
                            "setsid", "timeout", "-s", "KILL", "60", "bash", "-c",
                            fmt::format("PATH='{}':$PATH{}{}", REDLOCK_BIN, prelude, script)},
                           support::process::output::captured};
    std::string output;
    while (const auto line = shell.read_line())
        output += *line + '\n';
    return {shell.wait(), output};
}

void scripted_shell::refuses(const std::string& script, int status, std::string_view cause) const {
    const shell_result result = sh(script);
    BOOST_TEST_INFO_SCOPE(script << " said " << result.output);
    BOOST_TEST(result.status == status);
    BOOST_TEST(std::ranges::count(result.output, '\n') == 1);
    BOOST_TEST(mentions(result.output, cause));
    BOOST_TEST(!mentions(result.output, "hunter2"));
}

} // namespace redlock::command
