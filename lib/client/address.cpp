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
#include <set>
#include <stdexcept>

#include <sys/un.h>

namespace redlock {
namespace detail {
namespace {

constexpr std::uint16_t default_port = 6379;
constexpr std::uint16_t default_sentinel_port = 26379;
constexpr std::string_view sentinel_suffix = "+sentinel";
constexpr const char* sentinel_advice =
    "must end with the master's name, as in redis+sentinel://host1,host2,host3/mymaster";
constexpr std::size_t longest_address = 16'384;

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
    const std::size_t end = text.substr(0, text.find("?sentinel_")).rfind('@');
    if (end == std::string::npos || end < start)
        return text;
    std::string url = text.substr(0, start);
    for (const char each : text.substr(start, end - start)) {
        require(std::string_view{"/?#"}.find(each) == std::string_view::npos || text[start] == '/',
                "has a /, ? or # before its @; in a password, write those as %2F, %3F and %23");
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

wire::endpoint read_endpoint(const boost::urls::authority_view& authority,
                             std::uint16_t usual_port) {
    // Not port_number(), which wraps around in Boost 1.81.
    constexpr const char* bad_port = "has a port outside 1 to 65535";
    wire::endpoint found{boost::to_lower_copy(authority.host_address()),
                         authority.has_port()
                             ? parse_number<std::uint16_t>(authority.port(), bad_port)
                             : usual_port};
    require(found.port != 0, bad_port);
    require(!found.host.empty(), "has no host");
    // The resolver would take it for an IP address.
    require(found.host.find_first_not_of("0123456789") != std::string::npos,
            "has only a number for its host");
    require(found.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:") ==
                std::string::npos,
            "has a character that no host name has; give each node as an element of its own");
    return found;
}

void read_tcp_address(const boost::urls::url_view& url, core::node_address& address) {
    const wire::endpoint server = read_endpoint(url.authority(), default_port);
    address.host = server.host;
    address.port = server.port;
    if (const std::string path = url.path(); path.size() > 1)
        address.database =
            parse_number<unsigned>(path.substr(1), "has a path that is not a database number");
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
}

/// Takes all but the first host out of a Sentinel address, since a URL has only one.
std::vector<std::string> take_further_hosts(std::string& url) {
    const std::size_t authority = url.find("://") + 3;
    const std::size_t end = std::min(url.find_first_of("/?#", authority), url.size());
    const std::size_t at = url.rfind('@', end);
    const std::size_t start = std::max(at + 1, authority); // No @ gives 0.
    std::vector<std::string> hosts;
    boost::split(hosts, url.substr(start, end - start), is_separator);
    std::erase(hosts, "");
    require(!hosts.empty(), "has no host");
    hosts = attach_ports(hosts);
    url.replace(start, end - start, hosts.front());
    return {hosts.begin() + 1, hosts.end()};
}

void read_sentinel_address(const boost::urls::url_view& url,
                           const std::vector<std::string>& further_hosts,
                           core::node_address& address) {
    core::sentinel_group& group = address.group.emplace();
    group.sentinels.push_back(read_endpoint(url.authority(), default_sentinel_port));
    for (const std::string& host : further_hosts) {
        const auto authority = boost::urls::parse_authority(host);
        require(authority.has_value(), "is malformed");
        const wire::endpoint next = read_endpoint(*authority, default_sentinel_port);
        require(std::ranges::count(group.sentinels, next) == 0, "has one Sentinel twice");
        group.sentinels.push_back(next);
    }
    require(group.sentinels.size() <= max_nodes, "has over 16 Sentinels");
    address.host = group.sentinels.front().host;
    address.port = group.sentinels.front().port;

    std::vector<std::string> parts{url.segments().begin(), url.segments().end()};
    std::erase(parts, "");
    require(parts.size() == 1 || parts.size() == 2, sentinel_advice);
    // An @ there is the end of a password with a slash in it.
    require(std::ranges::all_of(parts[0], [](char each) { return each > ' ' && each != '@'; }),
            "has an @, a space or a control character in the master's name");
    group.master_name = parts[0];
    if (parts.size() == 2)
        address.database = parse_number<unsigned>(parts[1], sentinel_advice);
}

void read_parameters(const boost::urls::url_view& url, core::node_address& address) {
    constexpr std::size_t most_replicas = 64;
    std::set<std::string> seen;
    for (const auto& each : url.encoded_params()) {
        const std::string name = boost::to_lower_copy(each.key.decode());
        const std::string value = each.value.decode();
        require(seen.insert(name).second, "has a parameter twice");
        if (name == "replicas" && !address.group) {
            constexpr const char* bad_count = "has ?replicas= with no number from 0 to 64";
            address.replicas = parse_number<std::size_t>(value, bad_count);
            require(address.replicas <= most_replicas, bad_count);
        } else if (name == "db" && address.port == 0) {
            address.database = parse_number<unsigned>(value, "has ?db= with no number");
        } else if (name == "sentinel_username" && address.group) {
            address.group->user = value;
        } else if (name == "sentinel_password" && address.group) {
            address.group->password = value;
        } else if (name == "family") { // 0 allows both IPv4 and IPv6, as this library does.
            require(value == "0", "has ?family= other than 0; give an IP address to choose one");
        } else {
            // An unknown parameter is not named in the error if it may be part of a password: after
            // a sentinel_password, or before an @.
            require(!url.encoded_query().contains('@'),
                    "has a ? before its @; in a password, write that as %3F");
            throw std::invalid_argument{
                address.group ? "has a parameter other than sentinel_username and sentinel_password"
                              : fmt::format("has the parameter {:?}; only replicas is known, and "
                                            "for a Unix socket db",
                                            name.substr(0, 40))};
        }
    }
}

core::node_address parse_address(const std::string& written) {
    require(written.size() <= longest_address, "has over 16,384 bytes");
    require(!has_settings(written), settings_advice);
    std::string text = as_url(written);
    const bool has_sentinels = is_sentinel_address(text);
    const std::vector<std::string> further_hosts =
        has_sentinels ? take_further_hosts(text) : std::vector<std::string>{};
    const auto url = boost::urls::parse_uri(text);
    require(url.has_value() && url->scheme().size() == text.find("://"), "is malformed");
    require(!url->has_fragment(), "has a #");

    std::string scheme = boost::to_lower_copy(std::string{url->scheme()});
    if (has_sentinels)
        scheme.resize(scheme.size() - sentinel_suffix.size());
    core::node_address address{.tls = scheme == "rediss" || scheme == "valkeys"};
    require(address.tls || scheme == "redis" || scheme == "valkey" || scheme == "tcp" ||
                (scheme == "unix" && !has_sentinels),
            "has a scheme other than redis, rediss, redis+sentinel, rediss+sentinel, valkey, "
            "valkeys, tcp and unix");
    if (has_sentinels)
        read_sentinel_address(*url, further_hosts, address);
    else
        (scheme == "unix" ? read_unix_address : read_tcp_address)(*url, address);
    read_parameters(*url, address);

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

bool has_settings(std::string_view text) {
    const std::string packed = boost::erase_all_copy(',' + std::string{text}, " ");
    return boost::icontains(packed, ",password=") || boost::icontains(packed, ",ssl=");
}

bool is_separator(char each) {
    return each == ',' || std::isspace(static_cast<unsigned char>(each)) != 0;
}

/// Other libraries write the scheme with a dash.
bool is_sentinel_address(std::string_view text) {
    const std::size_t end = text.find("://");
    return end != std::string_view::npos &&
           (boost::iends_with(text.substr(0, end), sentinel_suffix) ||
            boost::iends_with(text.substr(0, end), "-sentinel"));
}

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

std::string node_label(const std::string& address) {
    return detail::parse_addresses({address}).front().label();
}

} // namespace redlock
