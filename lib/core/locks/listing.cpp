#include "core/locks/listing.hpp"

#include "core/locks/scheduler.hpp"
#include "core/nodes/diagnosis.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {

listing::listing(scheduler& owner, call_id id, const topology& servers, std::string pattern)
    : operation{owner, id},
      servers_{&servers},
      nodes_{servers.quorums().front()},
      pattern_{std::move(pattern)} {}

void listing::start() {
    if (servers_->is_undecided())
        return await_node_change();
    nodes_ = servers_->quorums()[scanned_quorums_];
    steps_.clear();
    steps_.resize(nodes_->size());
    finished_ = answers{nodes_->size()};
    for (std::size_t node = 0; node != steps_.size(); ++node)
        ask_node(node, ask::scan{pattern_, "0"});
}

void listing::ask_node(std::size_t node, wire::request next) {
    steps_[node] = watch(nodes_->start_on(node, std::make_shared<claim>(), std::move(next)));
}

void listing::on_progress(round& from, std::size_t node) {
    constexpr std::size_t most_names = 10'000'000;
    if (from.answers()[node] == answer::granted) {
        const wire::scan_step& scanned = from.details().front().scanned;
        if (from.asks<ask::scan>() && !scanned.keys.empty())
            return ask_node(node, ask::sift{scanned.keys, scanned.cursor});
        const settings& given = config();
        for (std::string_view key : scanned.keys) {
            key.remove_prefix(std::min(key.size(), nodes_->keys().tag.size()));
            if (key.starts_with(given.key_prefix))
                names_.emplace(given.name_of(key));
        }
        if (names_.size() > most_names)
            return finish(errc::overloaded, "over 10,000,000 locks match; narrow the pattern");
        if (scanned.cursor != "0")
            return ask_node(node, ask::scan{pattern_, scanned.cursor});
    }
    finished_[node] = from.answers()[node];
    const std::optional<errc> cause = obstacle(finished_);
    if (finished_.tally() == verdict::won && ++scanned_quorums_ != servers_->quorums().size())
        operations().nudge(id());
    else if (finished_.tally() == verdict::won)
        finish({});
    else if (cause && !may_prove_permanent(finished_))
        finish(*cause);
}

void listing::cancel(call_id /*call*/) {
    finish(aborted());
}

void listing::finish(error_code code, std::string detail) {
    auto said = std::make_shared<report>(describe(*nodes_, finished_, code));
    said->detail = std::move(detail);
    for (const watched_round& step : steps_) {
        for (const node_detail& more : step.get()->details()) {
            if (!more.text.empty())
                said->nodes[more.node].detail = more.text;
        }
    }
    outcome result{id(), code, std::move(said)};
    if (!code)
        result.names.assign(names_.begin(), names_.end());
    std::ranges::sort(result.names);
    complete(std::move(result));
    retire();
}

} // namespace redlock::core
