#include "testing/fake_server.hpp"

#include "testing/lua_scripts.hpp"
#include "wire/probe.hpp"
#include "wire/scripts.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string_view>

#include <fnmatch.h>

namespace redlock::testing {
namespace {

resp::reply wrong_type() {
    return resp::error("WRONGTYPE Operation against a key holding the wrong kind of value");
}

/// `ZRANGE key first last`, perhaps `WITHSCORES`.
resp::reply by_rank(const std::map<std::string, std::int64_t>& scores, const words& command) {
    std::set<std::pair<std::int64_t, std::string>> ranked;
    for (const auto& [member, score] : scores)
        ranked.emplace(score, member);
    const auto rank_at = [&](std::size_t argument) {
        const std::int64_t given = std::stoll(command.at(argument));
        return given < 0 ? given + std::ssize(ranked) : given;
    };
    std::vector<wire::element> found;
    for (std::int64_t rank = 0; const auto& [score, member] : ranked) {
        if (rank >= rank_at(2) && rank <= rank_at(3)) {
            found.emplace_back(resp::text(member));
            if (command.size() > 4)
                found.emplace_back(resp::text(std::to_string(score)));
        }
        ++rank;
    }
    return resp::array(std::move(found));
}

/// The shipped scripts' are known, which saves most of a simulation's time.
std::string digest_of(const std::string& text) {
    const auto* known = std::ranges::find(wire::scripts::all, text, &wire::script::text);
    return known != std::end(wire::scripts::all) ? std::string{known->digest}
                                                 : wire::digest_of(text);
}

/// The keys that a command names.
std::span<const std::string> keys_in(const words& command) {
    static const std::set<std::string_view> keyless{"TIME",     "INFO", "PUBLISH",
                                                    "SPUBLISH", "WAIT", "SCAN"};
    static const std::set<std::string_view> all_keys{"MGET", "DEL", "EXISTS"};
    if (keyless.contains(command.front()))
        return {};
    return std::span{command}.subspan(1,
                                      all_keys.contains(command.front()) ? command.size() - 1 : 1);
}

} // namespace

fake_server::fake_server(std::string name, milliseconds now) : name_{std::move(name)}, now_{now} {
    restart();
}

std::string fake_server::new_id() {
    return fmt::format("{}-{}", name_, ++ids_);
}

void fake_server::restart(dataset snapshot) {
    keys_ = std::move(snapshot);
    started_ = now_;
    run_id_ = new_id();
    replid_ = new_id();
    replid2_ = "0000";
    evictions_ = syncs = 0;
    offset_ = 0;
    replicas.clear();
    tampering_.clear();
    cached_scripts_.clear();
}

void fake_server::wipe() {
    keys_.clear();
}

void fake_server::evict(const std::string& key) {
    evictions_ += keys_.erase(key);
}

void fake_server::fail_back(dataset lagging) {
    keys_ = std::move(lagging);
    std::erase_if(keys_, [](const auto& each) { return !each.second.is_replicated; });
    replid2_ = std::exchange(replid_, new_id());
    tampering_.insert("replicaof");
    config.replica = false;
}

void fake_server::copy_from(fake_server& master) {
    keys_ = master.keys();
    offset_ = master.offset_;
}

void fake_server::drop_expired() {
    std::erase_if(keys_, [&](const auto& each) { return each.second.expires_at < now_; });
}

const fake_server::dataset& fake_server::keys() {
    drop_expired();
    return keys_;
}

fake_server::entry* fake_server::find(const std::string& key) {
    const auto found = keys_.find(key);
    return found == keys_.end() || found->second.expires_at < now_ ? nullptr : &found->second;
}

resp::reply fake_server::execute(const words& command) {
    script_has_written_ = false;
    replicates_writes_ = true;
    if (command.front() == "SENTINEL" || command.front() == "CLUSTER")
        return testify(command);
    if (command == words{"SCRIPT", "FLUSH"}) {
        tampering_.insert("script|flush");
        cached_scripts_.clear();
        return resp::ok();
    }
    if (command.front() == "AUTH")
        return resp::ok();
    if (command.front() == "HELLO") {
        return resp::array({resp::text("mode"), resp::text(config.mode), resp::text("role"),
                            resp::text(config.replica ? "replica" : config.master_role)});
    }
    const bool is_script = command.front().starts_with("EVAL");
    if (config.mode == "cluster") {
        if (auto refusal =
                redirect(is_script ? std::span{command}.subspan(3, std::stoul(command.at(2)))
                                   : keys_in(command)))
            return *refusal;
    }
    return is_script ? run_script(command) : run(command);
}

resp::reply fake_server::run_script(words command) {
    const bool by_digest = command.front() == "EVALSHA";
    if (by_digest && !cached_scripts_.contains(command.at(1)))
        return resp::error("NOSCRIPT No matching script. Please use EVAL.");
    if (by_digest)
        command[1] = cached_scripts_.at(command[1]);
    else
        cached_scripts_.try_emplace(digest_of(command[1]), command[1]);
    const auto declared = std::span{command}.subspan(3, std::stoul(command.at(2)));
    return evaluate(command, [&](const words& inner) {
        if (inner.front() == "STOP-REPLICATING") {
            replicates_writes_ = false;
            return resp::ok();
        }
        // As Dragonfly and Redis Cluster do.
        for (const std::string& key : keys_in(inner)) {
            if (std::ranges::find(declared, key) == declared.end())
                return resp::error("ERR script tried accessing undeclared key " + key);
        }
        if (config.info_denied_to_scripts && inner.front() == "INFO")
            return resp::error("ERR This Redis command is not allowed from script");
        return run(inner);
    });
}

resp::reply fake_server::run(const words& command) {
    enum class effect : std::uint8_t { reads, writes, grows };
    static const std::map<std::string_view, std::pair<handler, effect>> table{
        {"SET", {&fake_server::set, effect::grows}},
        {"MGET", {&fake_server::get_many, effect::reads}},
        {"GETRANGE", {&fake_server::get_range, effect::reads}},
        {"DEL", {&fake_server::remove, effect::writes}},
        {"PTTL", {&fake_server::time_to_live, effect::reads}},
        {"PEXPIRE", {&fake_server::expire, effect::writes}},
        {"HSET", {&fake_server::hash, effect::grows}},
        {"HDEL", {&fake_server::hash, effect::writes}},
        {"HGET", {&fake_server::hash, effect::reads}},
        {"HMGET", {&fake_server::hash, effect::reads}},
        {"ZADD", {&fake_server::sorted_set, effect::grows}},
        {"ZREM", {&fake_server::sorted_set, effect::writes}},
        {"ZREMRANGEBYSCORE", {&fake_server::sorted_set, effect::writes}},
        {"ZSCORE", {&fake_server::sorted_set, effect::reads}},
        {"ZCARD", {&fake_server::sorted_set, effect::reads}},
        {"ZRANGE", {&fake_server::sorted_set, effect::reads}},
        {"TYPE", {&fake_server::type_of, effect::reads}},
        {"EXISTS", {&fake_server::exists, effect::reads}},
        {"PUBLISH", {&fake_server::channel, effect::reads}},
        {"SUBSCRIBE", {&fake_server::channel, effect::reads}},
        {"SPUBLISH", {&fake_server::channel, effect::reads}},
        {"SSUBSCRIBE", {&fake_server::channel, effect::reads}},
        {"FLUSHALL", {&fake_server::flush, effect::writes}},
        {"SCAN", {&fake_server::scan, effect::reads}},
        {"TIME", {&fake_server::time, effect::reads}},
        {"INFO", {&fake_server::info, effect::reads}}};

    const auto known = table.find(command.front());
    if (known == table.end())
        return resp::error("ERR unknown command '" + command.front() + "'");
    const auto [member, kind] = known->second;
    if (kind != effect::reads && config.replica)
        return resp::error("READONLY You can't write against a read only replica.");
    if (kind == effect::grows && config.full && !script_has_written_)
        return resp::error("OOM command not allowed when used memory > 'maxmemory'.");
    script_has_written_ = script_has_written_ || kind != effect::reads;
    offset_ += kind != effect::reads && replicates_writes_ ? 1 : 0;
    return (this->*member)(command);
}

resp::reply fake_server::set(const words& command) {
    const auto options = std::span{command}.subspan(3);
    const auto has = [&](const char* option) { return std::ranges::count(options, option) != 0; };
    const entry* old = find(command.at(1));
    entry fresh{.text = command.at(2), .is_replicated = replicates_writes_};
    if (has("PX")) {
        const milliseconds ttl{std::stoll(command.back())};
        if (ttl <= milliseconds{})
            return resp::error("ERR invalid expire time in 'set' command");
        fresh.expires_at = now_ + ttl;
    }
    if (has("NX") && old != nullptr)
        return resp::nil();
    if (has("KEEPTTL") && old != nullptr)
        fresh.expires_at = old->expires_at;
    keys_[command[1]] = std::move(fresh);
    return resp::ok();
}

resp::reply fake_server::get_many(const words& command) {
    std::vector<wire::element> values;
    for (const std::string& key : std::span{command}.subspan(1)) {
        const entry* found = find(key);
        values.emplace_back(found != nullptr && found->text ? resp::text(*found->text)
                                                            : resp::nil());
    }
    return resp::array(std::move(values));
}

resp::reply fake_server::get_range(const words& command) {
    const entry* found = find(command.at(1));
    if (found == nullptr)
        return resp::text("");
    return found->text ? resp::text(found->text->substr(0, std::stoul(command.at(3)) + 1))
                       : wrong_type();
}

resp::reply fake_server::remove(const words& command) {
    std::int64_t removed = 0;
    for (const std::string& key : std::span{command}.subspan(1)) {
        removed += find(key) != nullptr ? 1 : 0;
        keys_.erase(key);
    }
    return resp::integer(removed);
}

resp::reply fake_server::time_to_live(const words& command) {
    const entry* found = find(command.at(1));
    if (found == nullptr)
        return resp::integer(-2);
    return resp::integer(
        found->expires_at == milliseconds::max() ? -1 : (found->expires_at - now_).count());
}

resp::reply fake_server::expire(const words& command) {
    entry* found = find(command.at(1));
    if (found != nullptr)
        found->expires_at = now_ + milliseconds{std::stoll(command.at(2))};
    return resp::integer(found != nullptr ? 1 : 0);
}

resp::reply fake_server::hash(const words& command) {
    entry* found = find(command.at(1));
    if (found != nullptr && found->fields.empty())
        return wrong_type();
    if (command.front() == "HSET") {
        auto& fields = (found != nullptr ? *found : keys_[command[1]] = {}).fields;
        std::int64_t added = 0;
        for (std::size_t i = 2; i < command.size(); i += 2)
            added += fields.insert_or_assign(command[i], command.at(i + 1)).second ? 1 : 0;
        return resp::integer(added);
    }
    if (command.front() == "HDEL") {
        const bool removed = found != nullptr && found->fields.erase(command.at(2)) != 0;
        if (removed && found->fields.empty())
            keys_.erase(command[1]);
        return resp::integer(removed ? 1 : 0);
    }

    std::vector<wire::element> values;
    for (const std::string& field : std::span{command}.subspan(2)) {
        const bool present = found != nullptr && found->fields.contains(field);
        values.emplace_back(present ? resp::text(found->fields[field]) : resp::nil());
    }
    return command.front() == "HGET" ? resp::reply{values.at(0)} : resp::array(std::move(values));
}

resp::reply fake_server::sorted_set(const words& command) {
    const std::string& verb = command.front();
    entry* found = find(command.at(1)); // NOLINT(misc-const-correctness): written through below.
    if (found != nullptr && found->scores.empty())
        return wrong_type();
    auto& scores = (found != nullptr ? *found : keys_[command[1]] = {}).scores;
    const std::int64_t before = std::ssize(scores);

    resp::reply result = resp::integer(before);
    if (verb == "ZSCORE") {
        result = scores.contains(command.at(2)) ? resp::text(std::to_string(scores[command[2]]))
                                                : resp::nil();
    } else if (verb == "ZRANGE") {
        result = by_rank(scores, command);
    } else if (verb != "ZCARD") {
        for (std::size_t i = 2; verb == "ZADD" && command[2] != "XX" && i != command.size(); i += 2)
            scores[command.at(i + 1)] = std::stoll(command[i]);
        std::erase_if(scores, [&](const auto& each) {
            return verb == "ZREM" ? each.first == command.at(2)
                                  : verb != "ZADD" && each.second >= std::stoll(command.at(2)) &&
                                        each.second <= std::stoll(command.at(3));
        });
        result = resp::integer(std::abs(std::ssize(scores) - before));
    }
    if (scores.empty())
        keys_.erase(command[1]);
    return result;
}

resp::reply fake_server::type_of(const words& command) {
    const entry* found = find(command.at(1));
    const char* type = "none";
    if (found != nullptr && found->text)
        type = "string";
    else if (found != nullptr)
        type = found->scores.empty() ? "hash" : "zset";
    return resp::text(type, resp::reply_type::status);
}

resp::reply fake_server::exists(const words& command) {
    return resp::integer(
        std::ranges::count_if(std::span{command}.subspan(1),
                              [&](const std::string& key) { return find(key) != nullptr; }));
}

// NOLINTNEXTLINE(readability-make-member-function-const): it is a handler.
resp::reply fake_server::channel(const words& command) {
    if (config.channels_denied)
        return resp::error("NOPERM this user has no permissions to access one of the channels");
    if (command.front().ends_with("PUBLISH")) {
        const std::int64_t hearers = publish(command.at(1), command.at(2));
        return resp::integer((config.subscribers_elsewhere ? 0 : hearers) +
                             config.pattern_subscribers);
    }
    return resp::array({resp::text("subscribe"), resp::text(command.at(1)), resp::integer(1)});
}

resp::reply fake_server::flush(const words& /*command*/) {
    keys_.clear();
    tampering_.insert("flushall");
    return resp::ok();
}

/// In the order of the keys' hashes, so that a cursor stays right while keys come and go. The reply
/// is flat: the next cursor, and then the keys.
resp::reply fake_server::scan(const words& command) {
    std::multimap<std::uint64_t, const std::string*> order;
    for (const auto& each : keys())
        order.emplace((std::hash<std::string>{}(each.first) / 2) + 1, &each.first);
    std::vector<wire::element> found(1);
    auto next = order.lower_bound(std::stoull(command.at(1)));
    for (int left = std::stoi(command.at(5)); left != 0 && next != order.end(); --left, ++next) {
        if (::fnmatch(command[3].c_str(), next->second->c_str(), 0) == 0)
            found.emplace_back(resp::text(*next->second));
    }
    found[0] = resp::text(std::to_string(next != order.end() ? next->first : 0));
    return resp::array(std::move(found));
}

} // namespace redlock::testing
