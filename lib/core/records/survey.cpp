#include "core/records/survey.hpp"

#include "wire/lock_value.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

holder holder_in(const wire::journal_view& view) {
    holder seen = wire::read_value(view.value);
    seen.expires_in = view.key_left;
    return seen;
}

bool has_record(const wire::journal_view& view) {
    return wire::kind_of(view.value) == key_kind::record && view.key_left.count() > 0;
}

} // namespace

survey::survey(scheduler& operations, call_id caller, node_set& nodes, std::string key,
               std::chrono::sys_seconds since, std::span<const wire::fact> own,
               milliseconds lifetime)
    : operations_{&operations},
      caller_{caller},
      nodes_{&nodes},
      lifetime_{own.empty() ? milliseconds{1} : lifetime},
      reading_{nodes.start(std::move(key), ask::read_journal{since}), *this},
      views_(nodes.size()),
      facts_{own.begin(), own.end()} {}

void survey::on_answer(round& from, std::size_t /*node*/) {
    const bool is_reading = &from == reading_.get();
    if (is_reading ? !has_read() : --pending_copies_ != 0)
        return;
    if (is_reading)
        merge();
    operations_->nudge(caller_);
}

void survey::merge() {
    for (const node_detail& said : reading().details()) {
        if (said.scanned.cursor.empty())
            continue;
        const auto& view = views_[said.node].emplace(wire::read_journal(said.scanned));
        facts_.insert(view.facts.begin(), view.facts.end());
        lifetime_ = std::max(lifetime_, view.journal_left);
    }
    // A record that is marked for a tick may be of a claim that was given back. It must not hide
    // one of version 0.1.0, which stands for a run.
    const auto rank = [](const holder& one) {
        return std::pair{!wire::is_for_tick(one.value), one.expires_in};
    };
    for (const std::optional<wire::journal_view>& view : views_) {
        if (!view || !has_record(*view) ||
            facts_.contains({.stage = wire::stage::voided, .value = view->value}))
            continue;
        if (holder seen = holder_in(*view); !record_ || rank(seen) > rank(*record_))
            record_ = std::move(seen);
    }
    for (std::size_t node = 0; node != views_.size(); ++node) {
        if (const std::optional<wire::journal_view>& view = views_[node])
            copy_to(node, *view);
    }
    pending_copies_ = copies_.size();
}

void survey::copy_to(std::size_t node, const wire::journal_view& there) {
    const std::string& key = reading().claim().key;
    const auto send = [&](std::string value, wire::request asked) {
        copies_.emplace_back(nodes_->start_on(node,
                                              std::make_shared<claim>(claim{key, std::move(value)}),
                                              std::move(asked)),
                             static_cast<round_observer&>(*this));
    };
    const std::set<wire::fact> present{there.facts.begin(), there.facts.end()};
    std::vector<std::string> lacking;
    for (const wire::fact& each : facts_) {
        if (!present.contains(each))
            lacking.push_back(wire::write_fact(each));
    }
    if (!lacking.empty())
        send({}, ask::append{lifetime_, std::move(lacking)});
    // Also to a node that has it, since version 0.1.0 leaves its records out of the index.
    if (record_)
        send(record_->value, ask::record{record_->expires_in});
}

bool survey::shows(std::string_view value) const {
    return std::ranges::any_of(views_, [&](const std::optional<wire::journal_view>& view) {
        return view && wire::id_of(view->value) == wire::id_of(value);
    });
}

std::optional<holder> survey::lock_holder() const {
    constexpr milliseconds no_key{-2};
    const wire::journal_view* likeliest = nullptr;
    std::size_t free = 0;
    const auto rank = [&](const wire::journal_view& one) {
        const auto is_same = [&](const auto& other) { return other && other->value == one.value; };
        return std::pair{std::ranges::count_if(views_, is_same), one.key_left};
    };
    for (const std::optional<wire::journal_view>& view : views_) {
        if (view && (view->key_left == no_key || has_record(*view)))
            ++free;
        else if (view && (likeliest == nullptr || rank(*view) > rank(*likeliest)))
            likeliest = &*view;
    }
    if (likeliest == nullptr || nodes_->voters().is_quorum(free))
        return std::nullopt;
    return holder_in(*likeliest);
}

} // namespace redlock::core
