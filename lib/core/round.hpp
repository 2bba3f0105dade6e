#pragma once

#include "core/tally.hpp"
#include "core/time.hpp"

#include <redlock/options.hpp>
#include <redlock/report.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace redlock::core {

/// One attempt's key and value, and what has become of them. No two attempts share a value, so
/// a late release of one cannot touch the next.
struct claim {
    std::string key{};
    std::string value{};

    /// The nodes that may have the key, and so are due a release.
    std::bitset<max_nodes> written{};

    /// Set with the release. From then on nothing else is sent for this claim.
    bool withdrawn = false;
};

/// In the order of a batch. A waiter that yields is back in the queue before its release hands the
/// lock on. A release frees its key for an acquire, which precedes its renewal.
enum class action : std::uint8_t {
    wait,
    release,
    acquire,
    take, ///< An acquire that is shared or fenced.
    swap,
    fill,    ///< An acquire whose answer does not matter.
    confirm, ///< Renews, and records a fence.
    renew,
    revoke,
    inspect,
    scan
};

/// Whether a node that got this may have the claim's value, in a lock or in a queue.
constexpr bool leaves_value(action kind) noexcept {
    return kind <= action::fill && kind != action::release;
}

struct request {
    core::action action;
    /// For `scan`, the key is a pattern and the value a cursor.
    std::shared_ptr<core::claim> claim;

    milliseconds ttl{};

    /// The fence, or zero for none. For `wait`, the ticket, or minus a proposal for one.
    std::int64_t number = 0;

    /// For `swap`, the value to replace; for `revoke`, the start of those to replace; for `wait`,
    /// the waiter's terms.
    std::string text{};
};

/// Each node's answer to one request.
class answers {
public:
    explicit answers(std::size_t nodes) noexcept : size_{static_cast<std::uint8_t>(nodes)} {}

    answer& operator[](std::size_t node) noexcept { return by_node_.at(node); }
    answer operator[](std::size_t node) const noexcept { return by_node_.at(node); }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }

    /// How many nodes gave any of these answers.
    template <class... Answers>
    [[nodiscard]] std::size_t count(Answers... wanted) const noexcept {
        std::size_t total = 0;
        for (std::size_t node = 0; node != size_; ++node)
            total += ((by_node_.at(node) == wanted) || ...) ? 1U : 0U;
        return total;
    }

    [[nodiscard]] verdict tally() const noexcept {
        const std::size_t in_favour = count(answer::granted);
        return core::tally(size_, in_favour, size_ - in_favour - count(answer::pending));
    }

private:
    std::array<answer, max_nodes> by_node_{};
    std::uint8_t size_;
};

/// What a node said beyond its answer.
struct remark {
    std::size_t node;
    std::string detail{};
    std::optional<redlock::holder> holder{};
    std::vector<std::string> scanned{}; ///< The next cursor, and then keys.
};

class round;

class round_listener {
public:
    virtual void on_answer(round& from, std::size_t node) = 0;

protected:
    ~round_listener() = default;
};

/// One request to all nodes, and their answers. Nodes keep the round until they have replied, so
/// a late reply has nowhere to go but to the request that it belongs to.
class round : public boost::intrusive_ref_counter<round, boost::thread_unsafe_counter> {
public:
    round(core::request asked, time_point started, std::size_t nodes) noexcept
        : request_{std::move(asked)}, started_{started}, answers_{nodes} {}

    [[nodiscard]] const core::request& request() const noexcept { return request_; }

    /// Before the request's first write.
    [[nodiscard]] time_point started() const noexcept { return started_; }

    [[nodiscard]] const core::answers& answers() const noexcept { return answers_; }
    [[nodiscard]] const std::vector<remark>& remarks() const noexcept { return remarks_; }
    /// Of the fence counters, or of the tickets, that nodes have shown.
    [[nodiscard]] std::uint64_t largest_counter() const noexcept { return largest_counter_; }

    /// Only a node's first answer counts: a reply after a timeout changes nothing.
    void record(std::size_t node, answer given) {
        if (answers_[node] != answer::pending)
            return;
        answers_[node] = given;
        if (listener_ != nullptr)
            listener_->on_answer(*this, node);
    }

    void add(remark said) {
        if (answers_[said.node] == answer::pending)
            remarks_.push_back(std::move(said));
    }

    void see_counter(std::uint64_t counter) noexcept {
        largest_counter_ = std::max(largest_counter_, counter);
    }

    void report_to(round_listener* listener) noexcept { listener_ = listener; }

    /// Whether it must get a script call of its own.
    [[nodiscard]] bool isolated() const noexcept { return isolated_; }
    void isolate() noexcept { isolated_ = true; }

private:
    core::request request_;
    time_point started_;
    round_listener* listener_ = nullptr;
    std::uint64_t largest_counter_ = 0;
    std::vector<remark> remarks_;
    core::answers answers_;
    bool isolated_ = false;
};

using round_ptr = boost::intrusive_ptr<round>;

/// A round, whose answers go to a listener for as long as this handle has it.
class watched_round {
public:
    watched_round() noexcept = default;
    watched_round(round_ptr watched, round_listener& listener) noexcept
        : round_{std::move(watched)} {
        round_->report_to(&listener);
    }

    watched_round(const watched_round&) = delete;
    watched_round& operator=(const watched_round&) = delete;
    watched_round(watched_round&&) noexcept = default;

    watched_round& operator=(watched_round&& other) noexcept {
        unwatch();
        round_ = std::move(other.round_);
        return *this;
    }

    ~watched_round() { unwatch(); }

    void unwatch() noexcept {
        if (round_)
            round_->report_to(nullptr);
        round_ = nullptr;
    }

    [[nodiscard]] round* get() const noexcept { return round_.get(); }

private:
    round_ptr round_;
};

/// A claim that a quorum has granted.
struct victory {
    std::shared_ptr<core::claim> claim{};
    core::answers votes{0};
    time_point started{};
    time_point valid_until{};
    std::uint64_t fence = 0;

    /// Handed over, for less than the ttl that it asked for.
    bool is_short = false;
};

} // namespace redlock::core
