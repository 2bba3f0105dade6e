#include "wire/testimony.hpp"

#include "wire/encoding.hpp"
#include "wire/keys.hpp"
#include "wire/replies.hpp"

#include <boost/algorithm/string/split.hpp>

#include <algorithm>
#include <charconv>
#include <span>

namespace redlock::wire {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    boost::split(parts, text, [&](char each) { return each == separator; });
    return parts;
}

template <class Number>
Number read_decimal(std::string_view digits) {
    Number number = 0;
    const auto [stop, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), number);
    expect(error == std::errc{} && stop == digits.data() + digits.size());
    return number;
}

/// Accepts only short, printable text without spaces, since hosts and ids go into logs and tokens.
std::string read_word(std::string_view text) {
    expect(text.size() < 256 &&
           std::ranges::all_of(text, [](char each) { return each > ' ' && each <= '~'; }));
    return std::string{text};
}

/// Port zero would stand for a Unix socket, which no server may send a client to.
endpoint read_endpoint(std::string_view host, std::string_view port) {
    endpoint found{read_word(host), read_decimal<std::uint16_t>(port)};
    expect(!found.host.empty() && found.port != 0);
    return found;
}

/// From IP:PORT@BUS-PORT,HOST-NAME. The port is zero if the node has no address.
endpoint read_node_address(std::string_view text, std::string_view own_host, bool by_host_name) {
    const std::vector<std::string_view> parts = split(text, ',');
    const std::string_view address = parts.front().substr(0, parts.front().find('@'));
    const std::size_t colon = address.rfind(':');
    expect(colon != std::string_view::npos);
    std::string_view host = colon != 0 ? address.substr(0, colon) : own_host;
    if (by_host_name && parts.size() > 1 && !parts[1].empty())
        host = parts[1];
    const std::string_view port = address.substr(colon + 1);
    return host.empty() || port == "0" ? endpoint{} : read_endpoint(host, port);
}

void read_slots(std::span<const std::string_view> ranges, const named_master& owner,
                testimony& into) {
    for (const std::string_view range : ranges) {
        if (range.empty() || range.starts_with('[')) // That is a migration, not ownership.
            continue;
        const std::vector<std::string_view> ends = split(range, '-');
        const auto first = read_decimal<std::size_t>(ends.front());
        const auto last = read_decimal<std::size_t>(ends.back());
        for (std::size_t partition = 0; partition != partitions; ++partition) {
            if (first <= hash_slot_of(partition) && hash_slot_of(partition) <= last)
                into.masters[partition] = owner;
        }
    }
}

} // namespace

std::string to_string(const endpoint& server) {
    const bool bracketed = server.host.find(':') != std::string::npos;
    return bracketed ? fmt::format("[{}]:{}", server.host, server.port)
                     : fmt::format("{}:{}", server.host, server.port);
}

void write_sentinel_id(std::string& out) {
    write_command(out, "SENTINEL", "MYID");
}

void write_sentinel_master(std::string& out, std::string_view name) {
    write_command(out, "SENTINEL", "MASTER", name);
}

void write_sentinel_peers(std::string& out, std::string_view name) {
    write_command(out, "SENTINEL", "SENTINELS", name);
}

void write_cluster_nodes(std::string& out) {
    write_command(out, "CLUSTER", "NODES");
}

testimony read_sentinel_master(const reply& from) {
    const named_master master{read_endpoint(read_field(from, "ip"), read_field(from, "port")),
                              read_decimal<std::uint64_t>(read_field(from, "config-epoch"))};
    return {.masters = {master},
            .witnesses = read_decimal<std::uint16_t>(read_field(from, "num-other-sentinels")) + 1U};
}

std::vector<peer> read_sentinel_peers(const reply& from) {
    std::vector<peer> peers;
    const std::vector<element>& all = from.elements;
    for (std::size_t at = 0; at + 3 < all.size(); ++at) {
        if (all[at].text == "ip" && all[at + 2].text == "port")
            peers.push_back({{}, read_endpoint(all[at + 1].text, all[at + 3].text)});
    }
    return peers;
}

testimony read_cluster_nodes(std::string_view text, const endpoint& reached_at, bool by_host_name) {
    constexpr std::size_t first_slot_field = 8;
    std::vector<std::string_view> lines = split(text, '\n');
    std::erase(lines, "");
    testimony said{.masters = decltype(testimony::masters)(partitions)};
    for (const std::string_view line : lines) {
        const std::vector<std::string_view> fields = split(line.substr(0, line.find('\r')), ' ');
        expect(fields.size() >= first_slot_field && !fields[0].empty());
        if (fields[2].find("handshake") != std::string_view::npos)
            continue;
        const bool is_self = fields[2].find("myself") != std::string_view::npos;
        // A one-node cluster may be the front of a hosted service, and report an address that
        // clients cannot reach.
        const endpoint address =
            is_self && lines.size() == 1
                ? reached_at
                : read_node_address(fields[1], is_self ? std::string_view{reached_at.host} : "",
                                    by_host_name);
        said.peers.push_back({read_word(fields[0]), address});
        if (is_self)
            said.id = fields[0];
        if (address != endpoint{})
            read_slots(std::span{fields}.subspan(first_slot_field),
                       {address, read_decimal<std::uint64_t>(fields[6])}, said);
    }
    expect(!said.id.empty());
    std::ranges::sort(said.peers, {}, &peer::id);
    said.witnesses = said.peers.size();
    return said;
}

} // namespace redlock::wire
