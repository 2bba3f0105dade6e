#include "core/nodes/directory.hpp"

#include "core/nodes/handshake.hpp"
#include "wire/keys.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

namespace redlock::core {
namespace {

bool has_id(std::span<const wire::peer> peers, const std::string& id) {
    return std::ranges::find(peers, id, &wire::peer::id) != peers.end();
}

bool is_unheard(const witness& each) {
    return each.is_assigned() && each.said().id.empty() && !each.problem();
}

/// False for a node that was removed from its cluster, or that came back without its configuration.
bool knows_slots(const witness& each) {
    return std::ranges::any_of(each.said().masters,
                               [](const auto& named) { return named.has_value(); });
}

bool names(const witness& each, std::size_t partition, const wire::endpoint& master) {
    const auto& named = each.said().masters.at(partition);
    return named && named->address == master;
}

witness_health health_of(const witness& each, const std::optional<wire::named_master>& named,
                         bool confirms) {
    witness_health shown{to_string(each.address().endpoint()), confirms};
    if (const std::optional<fault>& cause = each.problem())
        shown.detail = cause->detail;
    else if (each.said().id.empty())
        shown.detail = "it has yet to answer";
    else if (!confirms)
        shown.detail = named ? "it names " + to_string(named->address) : "it names no master";
    return shown;
}

} // namespace

directory::directory(environment& env, conversations& links, const node_address& listed)
    : env_{&env}, links_{&links}, model_{listed}, masters_(1) {
    for (const wire::endpoint& each : listed.group.value_or(sentinel_group{}).sentinels)
        add(address_of_witness(each));
    count_ = listed_ = witnesses_.size();
}

directory::directory(environment& env, conversations& links, cluster_of listed)
    : env_{&env},
      links_{&links},
      model_{*listed.model},
      listed_{env.settings.nodes.size()},
      masters_(wire::partitions),
      wait_for_listed_{now(), env.settings.patience()},
      is_checked_{false} {
    for (const node_address& each : env.settings.nodes)
        add(each);
}

node_address directory::address_of_witness(const wire::endpoint& at) const {
    if (!model_.group)
        return model_.leading_to(at);
    return {at.host, at.port, model_.group->user, model_.group->password, 0, model_.tls};
}

void directory::add(node_address server) {
    const auto idle = std::ranges::find(witnesses_, false, &witness::is_assigned);
    if (idle != witnesses_.end())
        return idle->assign(std::move(server));
    links_->push_back(
        &witnesses_.emplace_back(*env_, model_.group ? model_.group->master_name : "", has_news_));
    witnesses_.back().assign(std::move(server));
}

bool directory::update() {
    if (!has_news_)
        return false;
    if (is_cluster()) {
        check_cluster();
        choose_cluster_nodes();
    } else {
        count_sentinels();
    }
    has_news_ = false;
    return true;
}

bool directory::is_fresh(const witness& each) const noexcept {
    return each.asked_at() + word_lasts > now();
}

bool directory::counts(const witness& each) const {
    const std::string& id = each.said().id;
    return !id.empty() && (!is_cluster() || has_id(std::span{members_}.first(count_), id));
}

/// Also connects to Sentinels that the address leaves out, since a majority of the listed ones
/// alone would then be too few.
void directory::count_sentinels() {
    const std::vector<const witness*> fresh = heard_lately();
    count_ = std::max(listed_, fresh.size());
    const witness* best = nullptr;
    for (const witness* each : fresh) {
        count_ = std::max(count_, each->said().witnesses);
        if (best == nullptr || each->said().peers.size() > best->said().peers.size())
            best = each;
    }
    for (witness& each : witnesses_)
        each.ask_for_peers(count_ > listed_);
    if (best == nullptr || count_ == listed_)
        return;
    std::vector<wire::peer> wanted = best->said().peers;
    wanted.insert(wanted.begin(), {{}, best->address().endpoint()});
    wanted.resize(std::min(wanted.size(), most_witnesses));
    reach(wanted);
}

/// Checks that all listed nodes are of one cluster. Otherwise two clients with the same list could
/// each settle on a different part of it.
void directory::check_cluster() {
    if (is_checked_)
        return;
    mismatch_.reset();
    const auto listed = witnesses_ | std::views::take(listed_);
    for (const witness& one : listed) {
        if (const auto& cause = one.problem();
            cause && cause->detail.find("cluster support") != std::string::npos)
            mismatch_ = {answer::misconfigured, std::string{mixed_with_cluster}};
        for (const witness& other : listed) {
            if (is_fresh(one) && is_fresh(other) && knows_slots(one) && knows_slots(other) &&
                !has_id(one.said().peers, other.said().id) &&
                !has_id(other.said().peers, one.said().id)) {
                mismatch_ = {
                    answer::misconfigured,
                    fmt::format("{} and {} are of different clusters; list the nodes of one",
                                other.address().label(), one.address().label())};
            }
        }
    }
    is_checked_ =
        !mismatch_ && !members_.empty() &&
        (wait_for_listed_.deadline() == never || std::ranges::none_of(listed, is_unheard));
}

/// Takes the cluster's members from the node that knows of most others. A node that is not among
/// the known members has taken over a member's address, and is believed only if the whole cluster
/// has gone.
void directory::choose_cluster_nodes() {
    const auto rank = [&](const witness& each) {
        return std::tuple{is_fresh(each), knows_slots(each), has_id(members_, each.said().id),
                          each.said().witnesses, each.asked_at()};
    };
    const witness& best = *std::ranges::max_element(witnesses_, {}, rank);
    if (!is_fresh(best))
        return;
    members_ = best.said().peers;
    count_ = std::min(members_.size(), most_witnesses);
    reach({members_.begin(), members_.begin() + static_cast<std::ptrdiff_t>(count_)});
    if (!is_checked_)
        check_cluster();
}

/// Connects to the `wanted` witnesses, and drops all others except those that the user listed.
void directory::reach(const std::vector<wire::peer>& wanted) {
    for (witness& each : witnesses_ | std::views::drop(listed_)) {
        if (each.is_assigned() && std::ranges::find(wanted, each.address().endpoint(),
                                                    &wire::peer::address) == wanted.end())
            each.assign(std::nullopt);
    }
    for (const wire::peer& next : wanted) {
        const bool is_reached = std::ranges::any_of(witnesses_, [&](const witness& each) {
            return each.is_assigned() &&
                   (each.address().endpoint() == next.address ||
                    (!next.id.empty() && each.said().id == next.id && !each.problem()));
        });
        if (!is_reached && next.address != wire::endpoint{})
            add(address_of_witness(next.address));
    }
}

std::vector<const witness*> directory::heard() const {
    std::vector<const witness*> all;
    for (const witness& each : witnesses_) {
        if (!counts(each))
            continue;
        const auto same = std::ranges::find_if(
            all, [&](const witness* other) { return other->said().id == each.said().id; });
        if (same == all.end())
            all.push_back(&each);
        else if (each.asked_at() > (*same)->asked_at())
            *same = &each;
    }
    return all;
}

std::vector<const witness*> directory::heard_lately() const {
    std::vector<const witness*> all = heard();
    std::erase_if(all, [&](const witness* each) { return !is_fresh(*each); });
    return all;
}

/// The master that most witnesses name. The higher configuration epoch breaks a tie.
std::optional<wire::endpoint> directory::likeliest_master(std::size_t partition) const {
    const std::vector<const witness*> fresh = heard_lately();
    std::optional<wire::endpoint> best;
    std::pair<std::ptrdiff_t, std::uint64_t> best_rank;
    for (const witness* each : fresh) {
        const std::optional<wire::named_master>& named = each->said().masters.at(partition);
        if (!named)
            continue;
        const auto agrees = [&](const witness* other) {
            return names(*other, partition, named->address);
        };
        const std::pair rank{std::ranges::count_if(fresh, agrees), named->configuration_epoch};
        if (rank > best_rank)
            std::tie(best, best_rank) = std::pair{named->address, rank};
    }
    return best;
}

std::optional<fault> directory::why_no_master(std::size_t partition) const {
    if (mismatch_ || std::ranges::any_of(witnesses_, is_unheard))
        return mismatch_;
    if (!heard().empty()) {
        return fault{answer::unconfirmed,
                     fmt::format("no master has hash slot {}; see redis-cli --cluster check",
                                 wire::hash_slot_of(partition))};
    }
    // `misconfigured` ends a waiting call, so it is the answer only if no witness is merely down.
    fault all{answer::misconfigured, is_cluster() ? "no node says where the slots are"
                                                  : "no Sentinel says where the master is"};
    for (const witness& each : witnesses_) {
        if (const std::optional<fault>& cause = each.problem()) {
            all.detail += fmt::format("; {}: {}", each.address().label(), cause->detail);
            if (cause->answer != answer::misconfigured)
                all.answer = answer::unreachable;
        }
    }
    return all;
}

finding directory::find(std::size_t partition) {
    std::optional<wire::endpoint>& master = masters_.at(partition);
    if (std::optional<wire::endpoint> named =
            is_checked_ ? likeliest_master(partition) : std::nullopt)
        master = std::move(named);
    finding found{.witnesses = count_};
    for (const witness* each : is_cluster() ? std::vector<const witness*>{} : heard_lately()) {
        found.reported_sentinels = std::max(found.reported_sentinels, each->said().witnesses);
        ++found.agreeing;
    }
    if (!master) {
        found.problem = why_no_master(partition);
        return found;
    }
    found.master = model_.leading_to(*master);
    for (const witness* each : heard()) {
        const std::optional<wire::named_master>& named = each->said().masters.at(partition);
        const bool agrees = named && named->address == *master;
        found.health.push_back(health_of(*each, named, agrees && is_fresh(*each)));
        if (!named || !agrees)
            continue;
        const std::string& id = each->said().id;
        found.namings.push_back(
            {id, fmt::format("{:.16}:{}", id, named->configuration_epoch), each->asked_at()});
        found.hopeful += each->problem() ? 0U : 1U;
    }
    for (const witness& each : witnesses_) {
        found.hopeful += is_unheard(each) ? 1U : 0U;
        if (each.is_assigned() && each.said().id.empty())
            found.health.push_back(health_of(each, std::nullopt, false));
    }
    return found;
}

time_point directory::deadline() const noexcept {
    time_point next = wait_for_listed_.deadline();
    for (const witness& each : witnesses_)
        next = std::min(next, each.deadline());
    return next;
}

void directory::on_deadline() {
    if (now() >= wait_for_listed_.deadline() && !wait_for_listed_.lasts(now()))
        has_news_ = true;
    for (witness& each : witnesses_)
        each.on_deadline();
}

void directory::shut_down() {
    for (witness& each : witnesses_)
        each.assign(std::nullopt);
    has_news_ = false;
}

} // namespace redlock::core
