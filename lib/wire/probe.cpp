#include "wire/probe.hpp"

#include "wire/encoding.hpp"
#include "wire/replies.hpp"
#include "wire/scripts.hpp"

#include <boost/uuid/detail/sha1.hpp>

#include <array>
#include <sstream>

namespace redlock::wire {
namespace {

using std::chrono::milliseconds;

std::string entry_of(const client_terms& terms) {
    return fmt::format("client {} {} {}", terms.nodes, terms.max_ttl.count(), terms.hold.count());
}

void write_announcement(std::string& out, const announcement& given) {
    constexpr std::array modes{"read", "withdraw", "offer", "insist"};
    std::string known = "\n";
    for (const place& each : given.known)
        known += fmt::format("server {} {}\n", each.nodes, each.epoch);
    write_arguments(out, modes.at(static_cast<std::size_t>(given.how)), entry_of(given.terms),
                    given.terms.who, given.good_for.count(), known);
    for (const std::string& epoch : given.offered)
        write_argument(out, epoch);
}

void read_entry(std::span<const element> entry, probe& into) {
    const milliseconds good_for = within_a_century(read_integer(entry[1]));
    const milliseconds lives_for = within_a_century(read_integer(entry[2]));
    std::istringstream words{std::string{read_text(entry[0])}};
    std::string kind;
    std::size_t nodes = 0;
    std::int64_t max_ttl = 0;
    std::int64_t hold = 0;
    words >> kind >> nodes;
    if (kind == "client")
        words >> max_ttl >> hold;
    words.ignore();
    std::string rest{std::istreambuf_iterator{words}, {}};
    if (kind == "client") {
        into.clients.push_back(
            {{nodes, within_a_century(max_ttl), within_a_century(hold), std::move(rest)},
             good_for,
             lives_for});
    } else {
        into.places.push_back({{nodes, std::move(rest)}, good_for, lives_for});
    }
}

std::vector<seniority> read_seniorities(std::string_view lines) {
    std::vector<seniority> all;
    std::istringstream words{std::string{lines}};
    std::string token;
    for (std::int64_t age = 0, acknowledged = 0; words >> token >> age >> acknowledged;) {
        expect(age >= 0);
        all.push_back({token, within_a_century(age), acknowledged});
    }
    return all;
}

} // namespace

void write_probe(std::string& out, const own_keys& keys, const probe_request& asked) {
    const std::optional<announcement>& terms = asked.announcement;
    constexpr std::array modes{"", "replicas", "declared", "named"};
    const std::size_t key_count = keys.in_cluster() ? 5 : 4;
    write_header(out, '*', 10 + key_count + (terms ? 5 + terms->offered.size() : 1));
    // A probe that only ends a batch goes by digest. An earlier probe on the connection has loaded
    // the script, and a NOSCRIPT costs only that batch's votes.
    if (terms || asked.stepped_within)
        write_arguments(out, "EVAL", scripts::probe.text);
    else
        write_arguments(out, "EVALSHA", scripts::probe.digest);
    write_arguments(out, key_count, keys.marker, keys.terms, keys.unreplicated, keys.longest_hold);
    if (keys.in_cluster())
        write_argument(out, keys.absent);
    write_arguments(out, asked.epoch, asked.lifetime.count(), asked.had_marker ? "1" : "0",
                    asked.has_info && asked.info.empty() ? "?" : asked.info,
                    asked.stepped_within ? std::to_string(asked.stepped_within->count()) : "",
                    modes.at(static_cast<std::size_t>(asked.witnesses.who)),
                    asked.witnesses.arguments);
    if (terms)
        write_announcement(out, *terms);
    else
        write_argument(out, "");
}

probe read_probe(const reply& from) {
    constexpr std::size_t always = 16;
    if (from.type == reply_type::string) {
        expect(from.text == "replica" || from.text == "INFO");
        return {from.text == "INFO" ? probe::kind::needs_info : probe::kind::replica};
    }
    const std::size_t size = from.elements.size();
    const auto fields = read_array(from, size);
    expect(size == always || (size > always && (size - always) % 3 == 1));
    const auto length = [&](std::size_t at) { return within_a_century(read_integer(fields[at])); };
    probe result{.run_id = std::string{read_text(fields[0])},
                 .epoch = std::string{read_text(fields[1])},
                 .age = length(2),
                 .cause = std::string{read_text(fields[3])},
                 .forgets_silently = read_integer(fields[4]) != 0,
                 .countdown = length(5),
                 .step_seen = length(6),
                 .step_after = length(7),
                 .time = decltype(probe::time){std::chrono::microseconds{read_integer(fields[8])}},
                 .write_error = std::string{read_text(fields[9])},
                 .has_unreplicated_key = read_integer(fields[10]) != 0,
                 .offset = read_integer(fields[11]),
                 .most_replicas = static_cast<std::uint16_t>(read_integer(fields[12])),
                 .sentinels = static_cast<std::uint16_t>(read_integer(fields[13])),
                 .witnesses = read_seniorities(read_text(fields[14])),
                 .longest_hold = length(15),
                 .has_terms = size > always,
                 .accepted = size > always && read_integer(fields[always]) != 0};
    const std::int64_t time = result.time.time_since_epoch().count();
    expect(result.age.count() >= 0 && !result.epoch.empty() && time >= 0 &&
           time < std::int64_t{fence_limit});
    for (std::size_t at = always + 1; at < size; at += 3)
        read_entry(fields.subspan(at, 3), result);
    return result;
}

void write_withdrawal(std::string& out, const own_keys& keys, const client_terms& terms) {
    write_command(out, "ZREM", keys.terms, entry_of(terms) + ' ' + terms.who);
}

trace::trace(std::string_view marker, unsigned database)
    : text_{fmt::format("return 1 -- redlock {} {}", database, digest_of(marker))},
      digest_{digest_of(text_)} {}

void trace::write_load(std::string& out) const {
    write_command(out, "EVAL", text_, 0);
}

void trace::write_check(std::string& out) const {
    write_command(out, "EVALSHA", digest_, 0);
}

/// Uses Boost's SHA-1, so that a client without TLS need not initialise OpenSSL.
std::string digest_of(std::string_view script_text) {
    boost::uuids::detail::sha1 hash;
    boost::uuids::detail::sha1::digest_type parts{};
    hash.process_bytes(script_text.data(), script_text.size());
    hash.get_digest(parts);
    std::string digest;
    for (const auto part : parts)
        digest += fmt::format("{:0{}x}", part, 2 * sizeof part);
    return digest;
}

} // namespace redlock::wire
