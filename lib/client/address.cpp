#include "client/address.hpp"

#include <redlock/options.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url_view.hpp>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>

#include <sys/un.h>

namespace redlock {
namespace detail {
namespace {

constexpr std::uint16_t default_port = 6379;
constexpr std::size_t longest_address = 16'384;
constexpr const char* settings_advice =
    "is a connection string with password= or ssl=, whose TLS form here starts with rediss://";

/// As in Azure's host:6380,password=...,ssl=True.
bool has_settings(std::string_view text) {
    const std::string packed = boost::erase_all_copy(',' + std::string{text}, " ");
    return boost::icontains(packed, ",password=") || boost::icontains(packed, ",ssl=");
}

void require(bool condition, const char* otherwise) {
    if (!condition)
        throw std::invalid_argument{otherwise};
}

/// A URL that the library accepts, from what people write.
std::string as_url(const std::string& written) {
    std::string text = boost::trim_copy(written);
    if (text.find("://") == std::string::npos)
        text.insert(0, text.starts_with('/') ? "unix://" : "redis://");
    // Only the last @ ends the credentials. What is not URL syntax before it needs no encoding.
    const std::size_t start = text.find("://") + 3;
    const std::size_t end = text.rfind('@');
    if (end == std::string::npos || end < start)
        return text;
    std::string url = text.substr(0, start);
    for (const char each : text.substr(start, end - start)) {
        const bool is_syntax = std::string_view{":%/?#"}.find(each) != std::string_view::npos;
        url += is_syntax ? std::string{each}
                         : boost::urls::encode({&each, 1}, boost::urls::unreserved_chars);
    }
    return url + text.substr(end);
}

template <class Number>
Number parse_number(std::string_view digits, const char* otherwise) {
    Number number = 0;
    const auto [stop, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), number);
    require(error == std::errc{} && stop == digits.data() + digits.size(), otherwise);
    return number;
}

void read_tcp_address(const boost::urls::url_view& url, core::node_address& address) {
    require(!url.has_query(), "has a ?");
    address.host = boost::to_lower_copy(url.host_address());
    // Not port_number(), which wraps around in Boost 1.81.
    constexpr const char* bad_port = "has a port outside 1 to 65535";
    address.port =
        url.has_port() ? parse_number<std::uint16_t>(url.port(), bad_port) : default_port;
    require(address.port != 0, bad_port);
    if (const std::string path = url.path(); path.size() > 1)
        address.database =
            parse_number<unsigned>(path.substr(1), "has a path that is not a database number");
    require(!address.host.empty(), "has no host");
    require(address.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:") ==
                std::string::npos,
            "has a character that no host name has; give each node as an element of its own");
}

void read_unix_address(const boost::urls::url_view& url, core::node_address& address) {
    address.host = url.path();
    require(url.encoded_host_and_port().empty() && address.host.size() > 1,
            "needs a whole path, as in unix:///run/redis.sock");
    require(address.host.size() < sizeof(::sockaddr_un::sun_path), "has a path of over 107 bytes");
    // An @ there is the end of a password with a slash in it.
    require(std::ranges::none_of(
                address.host,
                [](unsigned char each) { return each == '@' || std::iscntrl(each) != 0; }),
            "has an @ or a control character in its path");
    if (const std::string query = url.query(); url.has_query()) {
        require(query.starts_with("db="), "has a query other than ?db=NUMBER");
        address.database =
            parse_number<unsigned>(query.substr(3), "has a query other than ?db=NUMBER");
    }
}

core::node_address parse_address(const std::string& written) {
    require(written.size() <= longest_address, "has over 16,384 bytes");
    require(!has_settings(written), settings_advice);
    const std::string text = as_url(written);
    const auto url = boost::urls::parse_uri(text);
    require(url.has_value(), "is malformed");
    require(!url->has_fragment(), "has a #");

    const std::string scheme = boost::to_lower_copy(std::string{url->scheme()});
    core::node_address address{.tls = scheme == "rediss" || scheme == "valkeys"};
    require(address.tls || scheme == "redis" || scheme == "valkey" || scheme == "tcp" ||
                scheme == "unix",
            "has a scheme other than redis, rediss, valkey, valkeys, tcp and unix");
    (scheme == "unix" ? read_unix_address : read_tcp_address)(*url, address);

    // Credentials without a colon are a password, as redis-cli reads them.
    if (url->has_password()) {
        address.user = url->user();
        address.password = url->password();
    } else if (url->has_userinfo()) {
        address.password = url->user();
    }
    if (address.user.empty() && address.password == "")
        address.password.reset();
    return address;
}

} // namespace

std::vector<core::node_address> parse_addresses(const std::vector<std::string>& nodes) {
    std::vector<core::node_address> addresses;
    try {
        for (const std::string& written : nodes)
            addresses.push_back(parse_address(written));
    } catch (const std::invalid_argument& fault) {
        refuse_option(fmt::format("address {} of nodes {}; write host, host:port, [::1]:port or "
                                  "redis://user:password@host:port/database, with the password "
                                  "percent-encoded, or unix:///path",
                                  addresses.size() + 1, fault.what()));
    }
    // A scheme that was written once for a whole list must not leave a password in the clear.
    const bool some_use_tls = std::ranges::any_of(addresses, &core::node_address::tls);
    for (std::size_t place = 0; some_use_tls && place != nodes.size(); ++place) {
        if (addresses[place].port != 0 && nodes[place].find("://") == std::string::npos) {
            refuse_option(
                fmt::format("address {} of nodes has no scheme, while another uses TLS; start it "
                            "with rediss://, or with redis:// for plain text",
                            place + 1));
        }
    }
    return addresses;
}

} // namespace detail

std::vector<std::string> parse_nodes(std::string_view list) {
    if (detail::has_settings(list))
        refuse_option(fmt::format("the list of nodes {}: write rediss://:password@host:port",
                                  detail::settings_advice));
    std::vector<std::string> nodes;
    boost::split(nodes, list,
                 [](unsigned char each) { return each == ',' || std::isspace(each) != 0; });
    std::erase(nodes, "");
    // Otherwise the pieces of such a password would be looked up, and logged, as hosts.
    for (std::size_t place = 1; place < nodes.size(); ++place) {
        if (nodes[place].find('@') < nodes[place].find("://")) {
            refuse_option(fmt::format(
                "address {} of the list may be the end of a password with a comma or a space; "
                "percent-encode the password, and start each address that has one with redis://",
                place + 1));
        }
    }
    return nodes;
}

} // namespace redlock
