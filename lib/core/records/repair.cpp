#include "core/records/repair.hpp"

#include "core/nodes/diagnosis.hpp"

#include <algorithm>
#include <utility>

namespace redlock::core {
namespace {

constexpr std::int64_t page_size = 256;
constexpr std::size_t surveys_at_once = 64;

} // namespace

void record_repair::start() {
    if (now() < starts_at_)
        return wake_at(starts_at_);
    if (servers_->is_undecided())
        return await_node_change();
    if (nodes().size() == 1) // There is no other node to copy from.
        return finish({});
    wake_at(never);
    answers_ = answers{nodes().size()};
    pages_.resize(nodes().size());
    for (std::size_t node = 0; node != pages_.size(); ++node)
        read_page(node, -1);
}

/// Ranks count from the end of the index, since entries that expire meanwhile vanish from its
/// start.
void record_repair::read_page(std::size_t node, std::int64_t last) {
    pages_[node] =
        watch(nodes().start_on(node, std::make_shared<claim>(claim{nodes().keys().records}),
                               ask::range{last - page_size + 1, last}));
}

void record_repair::on_progress(round& from, std::size_t node) {
    if (!from.details().empty() && !from.details().front().scanned.cursor.empty()) {
        wire::range_view page = wire::read_range(from.details().front().scanned);
        have_answered_.set(node);
        for (auto& [member, expiry] : page.members) {
            if (expiry > page.now.time_since_epoch().count() && member.size() > 1)
                listed_by_[std::move(member)].set(node);
        }
        if (std::ssize(page.members) == page_size)
            return read_page(node, std::get<ask::range>(from.request()).first - 1);
    }
    answers_[node] = from.answers()[node];
    if (answers_.count(answer::pending) == 0) {
        choose_keys();
        operations().nudge(id());
    }
}

/// Every journal is surveyed, even if all nodes list it: a node may have only the facts that came
/// after it forgot.
void record_repair::choose_keys() {
    for (const auto& [member, listers] : std::exchange(listed_by_, {})) {
        if (member.front() == 'j' || listers != have_answered_)
            keys_.push_back(member.substr(1));
    }
}

void record_repair::on_news() {
    if (pages_.empty())
        return start();
    if (answers_.count(answer::pending) != 0)
        return;
    surveys_.remove_if([&](const survey& each) {
        if (each.has_copied() && !obstacle(answers_))
            answers_ = each.reading().answers();
        return each.has_copied();
    });
    for (; !keys_.empty() && surveys_.size() != surveys_at_once; keys_.pop_back())
        surveys_.emplace_back(operations(), id(), nodes(), std::move(keys_.back()));
    if (surveys_.empty()) {
        const std::optional<errc> cause = obstacle(answers_);
        finish(cause ? error_code{*cause} : error_code{});
    }
}

void record_repair::finish(error_code code) {
    complete(id(), describe(nodes(), answers_, code), code);
    retire();
}

} // namespace redlock::core
