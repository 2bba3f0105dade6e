// From a list as people write it, to one address for each node.

#include "client/address.hpp"

#include <redlock/options.hpp>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace redlock {
namespace {

using words = std::vector<std::string>;
constexpr std::size_t none = std::string::npos;

/// A semicolon separates too, unless it may be part of a password.
std::string with_commas(std::string list) {
    if (std::ranges::count(list, ';') > 1024)
        refuse_option("the list of nodes has over 1,024 semicolons");
    for (std::size_t at = list.find(';'); at != none; at = list.find(';', at + 1)) {
        const std::size_t start = list.rfind(',', at) + 1;
        const std::string_view before = std::string_view{list}.substr(start, at - start);
        const std::size_t end = std::min(list.find("://", at), list.find(',', at));
        if (list.find('@', at) >= end && !boost::icontains(before, "_password="))
            list[at] = ',';
    }
    return list;
}

/// Without the quotes and brackets that a configuration file leaves around the list or its items.
words split_words(std::string_view given) {
    std::string list = with_commas(boost::trim_copy(std::string{given}));
    const bool is_array =
        list.starts_with('[') && list.ends_with(']') && list.find(']') + 1 == list.size();
    const bool is_quoted_array =
        list.ends_with(']') && list.find_first_of("\"'") == list.find_first_not_of("[ \t\r\n");
    if (is_quoted_array || (is_array && list.find_first_of(",.") != none))
        list = boost::trim_copy(list.substr(1, list.size() - 2));
    const bool is_quoted = list.find_first_of("\"'") == 0;
    words all;
    boost::split(all, list, detail::is_separator);
    for (std::string& word : all)
        boost::trim_if(word, [&](char c) { return is_quoted && (c == '"' || c == '\''); });
    std::erase(all, "");
    return all;
}

void drop_client_command(words& all) {
    if (all.size() == 3 && all[0].ends_with("-cli") && all[1] == "-u")
        all.erase(all.begin(), all.begin() + 2);
    if (std::ranges::any_of(all, [](const std::string& word) { return word.starts_with('-'); }))
        refuse_option("the list of nodes is a command line; give only the address, as "
                      "redis://user:password@host:port, or with rediss:// for --tls");
}

/// The hosts of a Sentinel address go on until the master's name.
void join_sentinels(words& nodes) {
    for (auto each = nodes.begin(); nodes.end() - each > 1;) {
        const bool is_open =
            detail::is_sentinel_address(*each) && each->find('/', each->find("://") + 3) == none;
        if (is_open && each[1].find("://") == none && each[1].find('@') >= each[1].find('?')) {
            *each += ',' + each[1];
            nodes.erase(each + 1);
        } else {
            ++each;
        }
    }
}

/// A password with a comma or a space has been split with the list. Its pieces would be looked up,
/// and logged, as hosts.
void refuse_split_passwords(const words& nodes) {
    for (std::size_t place = 1; place < nodes.size(); ++place) {
        if (nodes[place].find('@') < nodes[place].find("://")) {
            refuse_option(fmt::format(
                "address {} of the list may be the end of a password with a comma or a space; "
                "percent-encode the password, and start each address that has one with redis://",
                place + 1));
        }
        if (boost::icontains(nodes[place - 1], "sentinel_password=") &&
            nodes[place].find("://") == none) {
            refuse_option(fmt::format(
                "address {} of the list may be the end of a sentinel_password with a comma or a "
                "space; percent-encode the password, or start that address with redis://",
                place + 1));
        }
    }
}

} // namespace

words detail::attach_ports(const words& all) {
    words nodes;
    for (const std::string& word : all) {
        if (!boost::all(word, boost::is_digit())) {
            nodes.push_back(word);
            continue;
        }
        if (nodes.empty() || nodes.back().find('/') != none || nodes.back().find('?') != none) {
            refuse_option(fmt::format(
                "address {} of the list is only a port; write it as host:port", nodes.size() + 1));
        }
        const std::size_t colon = nodes.back().rfind(':');
        if (colon == none || nodes.back().ends_with(']'))
            nodes.back() += ':' + word;
        else
            nodes.push_back(nodes.back().substr(0, colon + 1) + word);
    }
    return nodes;
}

std::vector<std::string> parse_nodes(std::string_view list) {
    check_size("the list of nodes", list.size(), std::size_t{1} << 19U);
    if (detail::has_settings(boost::replace_all_copy(std::string{list}, ";", ",")))
        refuse_option(fmt::format("the list of nodes {}: write rediss://:password@host:port",
                                  detail::settings_advice));
    words nodes = split_words(list);
    drop_client_command(nodes);
    join_sentinels(nodes);
    refuse_split_passwords(nodes);
    return detail::attach_ports(nodes);
}

} // namespace redlock
