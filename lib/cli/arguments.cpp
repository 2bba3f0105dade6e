#include "cli/arguments.hpp"

#include "cli/duration_option.hpp"
#include "cli/manual.hpp"
#include "cli/password_file.hpp"

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <iostream>

namespace redlock::cli {
namespace {

constexpr const char* general_help = R"(Examples:
  export REDLOCK_NODES=10.0.0.1,10.0.0.2,10.0.0.3
  redlock run -n backup -- ./backup.sh
  redlock cron '0 3 * * *' report -- ./report.sh
  redlock status backup

A duration has a unit: 500ms, 1.5s, 2m, 1h30m or 1d. A flag overrides its variable.

Exit status:
  64  bad usage                          75  someone else holds the lock
  69  no quorum                          76  the lock was lost, and the command stopped
  78  nodes misconfigured                126, 127  the command could not be started
Otherwise, run exits as its command did. doctor exits 1 if a quorum votes, but not all.)";

/// A node's address may hold a password, and a mistake can put one anywhere.
std::string shown(const std::string& word) {
    return word.find_first_of("@=") == std::string::npos ? fmt::format("{:?}", word)
                                                         : "a word with @ or = in it";
}

bool is_address(std::string_view word) {
    return std::ranges::any_of(
        std::array{"redis://", "rediss://", "valkey://", "valkeys://"},
        [&](const char* scheme) { return boost::istarts_with(word, scheme); });
}

constexpr const char* connection_group = "Nodes";

/// --max-ttl can also be REDLOCK_MAX_TTL.
CLI::Option* from_environment(CLI::Option* option) {
    return option->envname("REDLOCK_" + boost::to_upper_copy(boost::replace_all_copy(
                                            option->get_lnames().front(), "-", "_")));
}

[[noreturn]] void print(const std::string& text) {
    std::cout << text;
    throw CLI::Success{};
}

class parser {
public:
    parser() {
        app_.footer(general_help);
        app_.set_version_flag("--version", "redlock " REDLOCK_VERSION);
        app_.require_subcommand(0, 1);
        app_.allow_extras();
        add_connection_options(app_);
        // Only the top-level options read the environment. On a subcommand, a variable would
        // override a flag that comes before the subcommand.
        for (CLI::Option* each : app_.get_options()) {
            if (each->get_group() == connection_group)
                from_environment(each);
        }
        app_.add_flag_callback(
            "--man-page", [this] { print(man_page(app_)); }, "Print the manual page");
        app_.add_flag_callback(
            "--bash-completion", [this] { print(bash_completion(app_)); },
            "Print a script for bash to source");
        add_run();
        add_cron();
        add_queries();
    }

    std::optional<arguments> parse(const std::vector<std::string>& words) {
        // CLI11 would take the command's own options and subcommands for ours.
        const auto separator = std::ranges::find(words, "--");
        const bool runs = std::any_of(words.begin(), separator, [](const std::string& word) {
            return word == "run" || word == "cron";
        });
        std::vector<std::string> ours{words.begin(), runs ? separator : words.end()};
        if (runs && separator != words.end())
            given_.command.assign(separator + 1, words.end());
        const auto is_split_list = [](const std::string& word, const std::string& next) {
            return word.ends_with(',') && !next.starts_with('-') &&
                   next.find_first_of(".:") != std::string::npos;
        };
        if (std::ranges::adjacent_find(ours, is_split_list) != ours.end())
            throw usage_error{"a space after a comma ends the list; quote it, or drop the space"};
        if (!ours.empty() && ours.front() == "help") {
            ours.erase(ours.begin());
            ours.emplace_back("--help");
        }
        std::ranges::reverse(ours);
        try {
            app_.parse(ours);
        } catch (const CLI::Success& help) {
            app_.exit(help);
            return std::nullopt;
        } catch (const CLI::ParseError& mistake) {
            std::string said = mistake.what();
            if (std::ranges::any_of(said,
                                    [](unsigned char each) { return std::iscntrl(each) != 0; }))
                said = fmt::format("{:?}", said);
            refuse(said.find('@') == std::string::npos ? said : "an option has a bad value");
        }
        check();
        finish();
        return given_;
    }

private:
    [[noreturn]] void refuse(const std::string& why) const {
        const std::vector<CLI::App*> chosen = app_.get_subcommands();
        throw usage_error{fmt::format("{}; see redlock {}--help", why,
                                      chosen.empty() ? "" : chosen.front()->get_name() + ' ')};
    }

    [[nodiscard]] bool has_command() const {
        return given_.verb == verb::run || given_.verb == verb::cron;
    }

    void check() const {
        std::vector<std::string> extras = app_.remaining(true);
        std::erase(extras, "--");
        if (app_.get_subcommands().empty()) {
            refuse(fmt::format(
                "{}; give one of run, cron, status, list, watch, history, break and doctor",
                extras.empty() ? "there is no subcommand"
                               : shown(extras.front()) + " is not a subcommand"));
        }
        if (!extras.empty() && extras.front().starts_with('-'))
            refuse(shown(extras.front().substr(0, extras.front().find('='))) + " is not an option");
        if (!extras.empty()) {
            refuse(fmt::format("{} is one argument too many; {}", shown(extras.front()),
                               has_command()
                                   ? "put -- before the command, and quote what has spaces"
                                   : "quote what has spaces"));
        }
        if (has_command() && given_.command.empty())
            refuse("there is no command; end the line with -- COMMAND");
        if (is_address(given_.name))
            refuse("the lock's name is a node's address; separate the nodes with commas");
    }

    void finish() {
        given_.client.nodes = parse_nodes(fmt::to_string(fmt::join(nodes_, ",")));
        if (given_.client.nodes.empty())
            throw usage_error{
                "there are no nodes; give --nodes HOST,HOST,HOST or set REDLOCK_NODES"};
        if (password_file_)
            given_.client.credentials = credentials_from(*password_file_);
        // The default task is the program's name without its arguments, which may hold secrets that
        // every client could then read.
        if (given_.client.task.empty() && has_command())
            given_.client.task = std::filesystem::path{given_.command.front()}.filename();
    }

    void add_connection_options(CLI::App& to) {
        const std::string group = connection_group;
        client_options& client = given_.client;
        to.add_option("--nodes", nodes_,
                      "Redis masters, a redis+sentinel:// address, or nodes of a cluster")
            ->type_name("LIST")
            ->allow_extra_args(false)
            ->group(group);
        to.add_option("--prefix", client.key_prefix, "Goes before every key")->group(group);
        to.add_option("--group", client.group, "Sets apart services that list other nodes")
            ->group(group);
        add_duration(to, "--max-ttl", client.max_ttl, "The longest ttl of this client [10s]")
            ->group(group);
        add_duration(to, "--node-timeout", client.node_timeout,
                     "How long a node may stay silent [500ms]")
            ->group(group);
        to.add_flag_callback(
              "--no-restart-guard", [&client] { client.restart_guard = false; },
              "Let new servers vote; for throwaway ones only")
            ->group(group);
        to.add_option("--tls-ca", client.tls.ca_file,
                      "The authority of rediss:// nodes [the system's]")
            ->type_name("FILE")
            ->group(group);
        to.add_option("--tls-cert", client.tls.certificate_file, "A client certificate")
            ->type_name("FILE")
            ->group(group);
        to.add_option("--tls-key", client.tls.key_file, "Its key, if that is in another file")
            ->type_name("FILE")
            ->group(group);
        to.add_option("--password-file", password_file_, "For nodes whose address has no password")
            ->type_name("FILE")
            ->group(group);
    }

    CLI::App& add_verb(verb which, const std::string& name, const std::string& meaning,
                       const std::string& examples) {
        CLI::App& added = *app_.add_subcommand(name, meaning);
        added.footer("Examples:\n" + examples)->preparse_callback([this, which](std::size_t) {
            given_.verb = which;
        });
        return added;
    }

    void add_lease_options(CLI::App& to) {
        to.add_option("NAME", given_.name, "The lock. Then come -- and the command.")->required();
        from_environment(add_duration(to, "--ttl", given_.client.ttl,
                                      "How long the lock outlives a dead holder [10s]"));
        from_environment(to.add_option("--task", given_.client.task,
                                       "What others are told [the program's name]"));
        from_environment(to.add_flag("-q,--quiet", given_.quiet,
                                     "Print only failures, and not a wait or a skip"));
        to.add_flag("--keep-background", given_.keeps_background,
                    "If the command succeeds, let what it left running go on without the lock");
        add_duration(to, "--max-hold", given_.max_hold, "Stop the command within this time");
        add_connection_options(to);
    }

    void add_run() {
        CLI::App& run = add_verb(verb::run, "run", "Run a command while holding a lock",
                                 R"(  redlock run migrate -- ./migrate.sh          wait for the lock
  redlock run -n -E 0 backup -- ./backup.sh    do nothing if it is held
  redlock run --at-least 4m mail -- ./mail.sh  at */5 in every machine's crontab
  redlock run --slots 3 encode -- ./encode.sh  at most three at once

The command gets REDLOCK_NAME and REDLOCK_FENCE. If the lock cannot be renewed, it
and its children get TERM, and then KILL before the lock is free.)");
        CLI::Option* wait =
            add_duration(run, "-w,--wait", given_.wait, "Give up after this time [never]");
        run.add_flag_callback(
               "-n,--nonblock", [this] { given_.wait = interval{}; }, "Do not wait")
            ->excludes(wait);
        CLI::Option* at_least = add_duration(run, "--at-least", given_.at_least,
                                             "Skip if it started this recently, or still runs");
        run.add_option("-E,--conflict-exit-code", given_.busy_status,
                       "The exit status if it is held [75]")
            ->check(CLI::Range(0, 255).description(""))
            ->type_name("CODE");
        CLI::Option* shared =
            run.add_flag("-s,--shared", given_.shared, "Exclude only runs that are not shared")
                ->excludes(at_least);
        run.add_option("--slots", given_.slots, "Let this many run at once; each gets REDLOCK_SLOT")
            ->check(CLI::Range(std::size_t{1}, max_slots).description(""))
            ->type_name("K")
            ->excludes(shared)
            ->excludes(at_least);
        add_lease_options(run);
    }

    void add_cron() {
        CLI::App& cron =
            add_verb(verb::cron, "cron", "Run a command on a schedule, each tick on one machine",
                     R"(  redlock cron '*/5 * * * *' sync -- ./sync.sh
  redlock cron '0/10 * * * * *' poll -- ./poll.sh
  redlock cron --time-zone Europe/Paris '30 6 * * MON-FRI' report -- ./report.sh

The command also gets REDLOCK_TICK and REDLOCK_ATTEMPT.)");
        cron.add_option("EXPRESSION", given_.expression,
                        "Five cron fields, six with seconds, or seven with a year, in quotes")
            ->required();
        from_environment(cron.add_option("--time-zone", given_.time_zone,
                                         "Such as Europe/Paris [$CRON_TZ, or UTC]")
                             ->type_name("ZONE"));
        from_environment(add_duration(cron, "--max-delay", given_.max_delay,
                                      "How late a tick may start, if the next is not due [30m]"));
        cron.add_option("--attempts", given_.attempts,
                        "Run a tick up to this often, until it succeeds [1]")
            ->type_name("K");
        from_environment(add_duration(cron, "--grace", given_.grace,
                                      "How long a run may go on after the first TERM [25s]"));
        add_lease_options(cron);
    }

    void add_queries() {
        CLI::App& status =
            add_verb(verb::status, "status", "Show who holds a lock, and each node's view",
                     "  redlock status backup\n  redlock status --json backup | jq .holder.ip");
        CLI::App& list = add_verb(verb::list, "list", "Show the locks that are held",
                                  "  redlock list\n  redlock list --json 'order:*'");
        CLI::App& watch = add_verb(verb::watch, "watch", "Print each change of a lock's holder",
                                   "  redlock watch\n  redlock watch --json 'order:*'");
        CLI::App& history =
            add_verb(verb::history, "history", "Show a scheduled job's latest runs",
                     "  redlock history report\n  redlock history --json report | jq '.[0].state'");
        CLI::App& breaker = add_verb(
            verb::break_lock, "break", "Take a lock from its holder; it is free within its ttl",
            "  redlock break backup\n  redlock break --force other-library-lock");
        CLI::App& doctor = add_verb(
            verb::doctor, "doctor", "Show whether each node votes, and why not",
            "  redlock doctor\n  ssh redis-1 systemctl restart redis && redlock doctor --wait 1m");

        for (CLI::App* each : {&status, &history, &breaker})
            each->add_option("NAME", given_.name, "The lock")->required();
        for (CLI::App* each : {&list, &watch})
            each->add_option("PATTERN", given_.name, "A Redis glob, in quotes [*]");
        breaker.add_flag("--force", given_.breaking.force, "Also if another library holds it");
        add_duration(breaker, "--free-within", given_.breaking.free_within,
                     "If its keys have longer than this left; at least the holder's ttl");
        add_duration(doctor, "-w,--wait", given_.wait,
                     "Wait this long for every node to vote, and to have all records");
        for (CLI::App* each : {&status, &list, &watch, &history, &doctor})
            each->add_flag("--json", given_.json, "Print JSON");
        for (CLI::App* each : {&status, &list, &watch, &history, &breaker, &doctor})
            add_connection_options(*each);
    }

    CLI::App app_{"Distributed locks over a quorum of Redis masters.", "redlock"};
    arguments given_;
    std::vector<std::string> nodes_;
    std::optional<std::string> password_file_;
};

} // namespace

std::optional<arguments> parse_arguments(const std::vector<std::string>& words) {
    return parser{}.parse(words);
}

} // namespace redlock::cli
