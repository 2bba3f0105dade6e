#include "cli/manual.hpp"

#include <CLI/CLI.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <vector>

namespace redlock::cli {
namespace {

std::string as_roff(std::string text) {
    boost::replace_all(text, "\\", "\\e");
    boost::replace_all(text, "-", "\\-");
    boost::replace_all(text, "'", "\\(aq");
    boost::replace_all(text, "\n.", "\n\\&.");
    return text;
}

std::vector<const CLI::App*> subcommands_of(const CLI::App& app) {
    return app.get_subcommands([](const CLI::App*) { return true; });
}

std::vector<std::string> flags_of(const CLI::Option& option) {
    std::vector<std::string> flags;
    for (const std::string& name : option.get_snames())
        flags.push_back('-' + name);
    for (const std::string& name : option.get_lnames())
        flags.push_back("--" + name);
    return flags;
}

bool takes_value(const CLI::Option& option) {
    return option.get_items_expected_max() != 0;
}

/// For a subcommand, leaves out the options that the top-level program has too.
std::string options_as_roff(const CLI::App& app) {
    std::string text;
    for (const CLI::Option* option : app.get_options()) {
        if (app.get_parent() != nullptr &&
            app.get_parent()->get_option_no_throw(option->get_name()) != nullptr)
            continue;
        std::string words = option->get_name();
        if (option->nonpositional()) {
            words = fmt::format("{}{}", fmt::join(flags_of(*option), ", "),
                                takes_value(*option) ? ' ' + option->get_type_name() : "");
        }
        text += fmt::format(".TP\n.B {}\n{}\n", as_roff(words), as_roff(option->get_description()));
        if (!option->get_envname().empty())
            text += fmt::format(".br\nOr set {}.\n", option->get_envname());
    }
    return text + fmt::format(".PP\n.nf\n{}\n.fi\n", as_roff(app.get_footer()));
}

/// A line of a shell's `case`, which sets what can come next.
std::string completion_case(const CLI::App& app, const std::string& pattern) {
    std::vector<std::string> words;
    std::vector<std::string> with_values;
    for (const CLI::App* each : subcommands_of(app))
        words.push_back(each->get_name());
    for (const CLI::Option* option : app.get_options()) {
        for (const std::string& flag : flags_of(*option)) {
            words.push_back(flag);
            if (takes_value(*option))
                with_values.push_back(flag);
        }
    }
    return fmt::format("    {}) words='{}' valued=' {} ' ;;\n", pattern, fmt::join(words, " "),
                       fmt::join(with_values, " "));
}

} // namespace

std::string man_page(const CLI::App& app) {
    std::string text = fmt::format(R"(.TH REDLOCK 1 "" "redlock {}"
.SH NAME
redlock \- {}
.SH SYNOPSIS
.B redlock
SUBCOMMAND [OPTIONS] [NAME] [\-\- COMMAND...]
.SH OPTIONS
{}.SH SUBCOMMANDS
)",
                                   REDLOCK_VERSION, app.get_description(), options_as_roff(app));
    for (const CLI::App* each : subcommands_of(app)) {
        text += fmt::format(".SS {}\n{}.\n{}", each->get_name(), as_roff(each->get_description()),
                            options_as_roff(*each));
    }
    return text;
}

std::string bash_completion(const CLI::App& app) {
    std::string cases;
    std::vector<std::string> verbs;
    for (const CLI::App* each : subcommands_of(app)) {
        cases += completion_case(*each, each->get_name());
        verbs.push_back(each->get_name());
    }
    return fmt::format(R"(_redlock() {{
    local word verb='' words valued
    COMPREPLY=()
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case $word in
        --)
            [[ $3 != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$2")
            return
            ;;
        {}) verb=${{verb:-$word}} ;;
        esac
    done
    case $verb in
{}{}    esac
    [[ $valued == *" $3 "* ]] || mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _redlock redlock
)",
                       fmt::join(verbs, "|"), cases, completion_case(app, "*"));
}

} // namespace redlock::cli
