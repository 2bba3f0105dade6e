#include "sim/replica_group.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

namespace redlock::sim {
namespace {

using namespace std::chrono_literals;

/// Replicas get their master's keys this often, and acknowledge every fourth time.
constexpr time replication_period = 250ms;

void add_fields(std::vector<wire::element>& to, const words& texts) {
    for (const std::string& text : texts)
        to.emplace_back(resp::text(text));
}

} // namespace

replica_group::replica_group(world& all, witness_kind kind, std::size_t members)
    : all_{&all}, kind_{kind}, members_{members}, servers_(all.nodes.size()) {
    for (std::size_t node = 0; node != servers_.size(); ++node) {
        fake_server& redis = all.nodes[node].redis();
        if (kind == witness_kind::cluster_nodes)
            redis.config.mode = "cluster";
        else if (node >= members)
            redis.config.mode = "sentinel";
        redis.config.replica = node != 0 && node < members;
        redis.testify = [this, node](const words& command) { return testimony_of(node, command); };
        redis.redirect = [this, node](std::span<const std::string> keys) {
            return redirection(node, keys);
        };
    }
    replicate();
}

std::vector<core::node_address>
replica_group::addresses(std::optional<std::size_t> declared) const {
    if (kind_ == witness_kind::cluster_nodes)
        return {address_of(0), address_of(servers_.size() - 1)};
    core::node_address listed = address_of(kind_ == witness_kind::sentinels ? members_ : 0);
    listed.replicas = declared;
    if (kind_ == witness_kind::sentinels) {
        core::sentinel_group& group =
            listed.group.emplace(core::sentinel_group{.master_name = "locks"});
        for (std::size_t node = members_; node != servers_.size(); ++node)
            group.sentinels.push_back(address_of(node).endpoint());
    }
    return {listed};
}

client& replica_group::add_client(const client_options& options,
                                  std::optional<std::size_t> declared, drifting_clock clock) {
    client& added = all_->add_client_of(addresses(declared), options, clock);
    if (kind_ == witness_kind::replicas)
        added.routes[0].server = master();
    return added;
}

void replica_group::unlink(std::size_t replica) {
    state& own = servers_[replica];
    if (std::exchange(own.link, std::nullopt) && !own.is_cut &&
        !servers_[own.believes.master].is_cut)
        all_->nodes[own.believes.master].redis().replicas.erase(replica + 1);
}

void replica_group::promote(std::size_t member) {
    unlink(member);
    servers_[member].believes = latest_ = {member, latest_.epoch + 1};
    fake_server& redis = all_->nodes[member].redis();
    redis.fail_back(redis.keys());
}

void replica_group::fail_over_and_back(std::size_t member, time lag) {
    const std::size_t old = master();
    cut(member);
    all_->run_for(lag);
    promote(member);
    all_->nodes[old].redis().copy_from(all_->nodes[member].redis());
    tell(old);
    promote(old);
}

void replica_group::raise_epoch() {
    servers_[master()].believes.epoch = ++latest_.epoch;
}

void replica_group::tell(std::size_t node) {
    if (servers_[node].believes.master != master())
        unlink(node);
    const bool was_master = std::exchange(servers_[node].believes, latest_).master == node;
    if (node == master() || (node >= members_ && !was_master))
        return;
    fake_server& redis = all_->nodes[node].redis();
    redis.config.replica = true;
    redis.replicas.clear();
}

void replica_group::tell_all() {
    for (std::size_t node = 0; node != servers_.size(); ++node)
        tell(node);
}

void replica_group::replicate() {
    for (std::size_t node = 0; node != members_; ++node)
        replicate_to(node);
    ++turns_;
    all_->after(replication_period, [this] { replicate(); });
}

void replica_group::replicate_to(std::size_t replica) {
    state& own = servers_[replica];
    server& to = all_->nodes[replica];
    server& from = all_->nodes[own.believes.master];
    if (&to == &from || !to.up() || !from.up() || to.frozen || from.frozen ||
        own.is_cut != servers_[own.believes.master].is_cut || from.redis().config.replica)
        return;
    const std::pair lives{to.life(), from.life()};
    const bool is_new =
        std::exchange(own.link, lives) != lives || !from.redis().replicas.contains(replica + 1);
    from.redis().syncs += is_new ? 1 : 0;
    to.redis().copy_from(from.redis());
    if (is_new || turns_ % 4 == 0)
        from.redis().replicas[replica + 1] = from.redis().offset();
}

void replica_group::start_migration() {
    fake_server& source = all_->nodes[master()].redis();
    moved_ = source.keys();
    std::erase_if(*moved_, [](const auto& each) {
        return each.first.find("__redlock__") != std::string::npos;
    });
    for (const auto& each : *moved_)
        source.execute({"DEL", each.first});
}

void replica_group::complete_migration(std::size_t target) {
    fake_server& source = all_->nodes[master()].redis();
    fake_server::dataset all = source.keys();
    all.merge(moved_.value());
    moved_.reset();
    source.wipe();
    const std::size_t old_master = master();
    promote(target);
    all_->nodes[target].redis().fail_back(std::move(all));
    tell(old_master);
}

std::optional<resp::reply> replica_group::redirection(std::size_t node,
                                                      std::span<const std::string> keys) const {
    if (keys.empty())
        return std::nullopt;
    const auto tag_of = [](const std::string& key) { return key.substr(0, key.find('}')); };
    if (std::ranges::any_of(keys,
                            [&](const std::string& key) { return tag_of(key) != tag_of(keys[0]); }))
        return resp::error("CROSSSLOT Keys in request don't hash to the same slot");
    if (const std::size_t owner = servers_[node].believes.master; owner != node)
        return resp::error("MOVED 512 " + address_of(owner).label());
    const auto is_missing = [&](const std::string& key) {
        return !all_->nodes[node].redis().keys().contains(key);
    };
    if (moved_ && std::ranges::any_of(keys, is_missing))
        return resp::error(std::ranges::all_of(keys, is_missing) ? "ASK 512 elsewhere:6379"
                                                                 : "TRYAGAIN");
    return std::nullopt;
}

resp::reply replica_group::testimony_of(std::size_t node, const words& command) const {
    const auto [named, epoch] = servers_[node].believes;
    std::vector<wire::element> fields;
    if (command.at(1) == "NODES") {
        std::string lines;
        for (std::size_t each = 0; each != servers_.size(); ++each) {
            lines += fmt::format("id{:02} {}@16379 {}master - 0 0 {} connected{}\n", each,
                                 address_of(each).label(), each == node ? "myself," : "",
                                 each == named ? epoch : 0, each == named ? " 0-16383" : "");
        }
        return resp::text(lines);
    }
    if (command[1] == "MYID")
        return resp::text(address_of(node).host);
    if (command.at(2) != "locks")
        return resp::error("ERR No such master with that name");
    const bool knows_peers = servers_[node].knows_peers;
    if (command[1] == "MASTER") {
        add_fields(fields, {"ip", address_of(named).host, "port", "6379", "config-epoch",
                            std::to_string(epoch), "num-other-sentinels",
                            std::to_string(knows_peers ? servers_.size() - members_ - 1 : 0)});
    }
    for (std::size_t other = members_; command[1] == "SENTINELS" && other != servers_.size();
         ++other) {
        if (other != node && knows_peers)
            add_fields(fields, {"ip", address_of(other).host, "port", "6379"});
    }
    return resp::array(std::move(fields));
}

} // namespace redlock::sim
